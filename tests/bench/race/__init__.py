"""The race: sdfuse against PyTorch, JAX and ONNX Runtime, each in a process of its own."""
