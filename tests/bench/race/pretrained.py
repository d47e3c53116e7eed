"""Two real ONNX models, from Hugging Face, and inputs for them."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Inputs = dict[str, NDArray[Any]]


def fetch_minilm() -> Path:
    from huggingface_hub import hf_hub_download

    return Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))


def export_resnet18(folder: Path) -> Path:
    """With a dynamic batch, and its weights as external data."""
    import timm
    import torch

    path = folder / "resnet18.onnx"
    torch.onnx.export(
        timm.create_model("hf_hub:timm/resnet18.a1_in1k", pretrained=True).eval(),
        (torch.zeros(2, 3, 224, 224),),
        path,
        input_names=["images"],
        dynamic_shapes=[{0: "batch"}],
        verbose=False,
    )
    return path


def sentences(batch: int, length: int) -> Inputs:
    """All but the first are padded."""
    random = np.random.default_rng(0)
    lengths = [length, *random.integers(length // 2 + 1, length + 1, batch - 1)]
    return {
        "input_ids": random.integers(0, 30522, (batch, length)),
        "attention_mask": (np.arange(length) < np.array(lengths)[:, None]).astype(np.int64),
        "token_type_ids": np.zeros((batch, length), np.int64),
    }


def images(batch: int) -> Inputs:
    return {"images": np.random.default_rng(0).standard_normal((batch, 3, 224, 224), np.float32)}
