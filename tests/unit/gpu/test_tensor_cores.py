"""The emulator and our kernels could share a misreading of the PTX ISA. So the emulator also runs
products that Triton compiled, whose use of the tensor cores is known to be right on devices.
"""

import ctypes
import re

import numpy as np
import pytest
import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget

WARPS = 8


@triton.jit
def multiply(a, b, c, turned: tl.constexpr):
    m, k, n = tl.arange(0, 128)[:, None], tl.arange(0, 64), tl.arange(0, 256)[None, :]
    x = tl.load(a + (k[None, :] * 128 + m if turned else m * 64 + k[None, :]))
    y = tl.load(b + (n * 64 + k[:, None] if turned else k[:, None] * 256 + n))
    tl.store(c + m * 256 + n, tl.dot(x, y))


def compile_product(sm, element, turned):
    types = {"a": f"*{element}", "b": f"*{element}", "c": "*fp32", "turned": "constexpr"}
    aligned = {(position,): [["tt.divisibility", 16]] for position in range(3)}
    source = triton.compiler.ASTSource(multiply, types, {"turned": turned}, aligned)
    kernel = triton.compile(source, GPUTarget("cuda", sm, 32), {"num_warps": WARPS})
    ptx = re.sub(r"\.version .*", ".version 8.0", kernel.asm["ptx"].split(".file")[0])
    return re.sub(r"\.loc\s.*", "", ptx), kernel.metadata.shared


def run(ptx, shared_bytes, arrays):
    """Launches one block, and copies the last array back."""
    driver = ctypes.CDLL("libcuda.so.1")

    def call(name, *arguments):
        if status := getattr(driver, name)(*arguments):
            driver.cuGetErrorString(status, ctypes.byref(text := ctypes.c_char_p()))
            pytest.fail(f"{name}: {text.value}")

    context, module, kernel = (ctypes.c_void_p() for _ in range(3))
    call("cuInit", 0)
    call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
    call("cuCtxPushCurrent_v2", context)
    call("cuModuleLoadDataEx", ctypes.byref(module), ptx.encode(), 0, None, None)
    call("cuModuleGetFunction", ctypes.byref(kernel), module, b"multiply")
    max_dynamic_shared_bytes = 8
    call("cuFuncSetAttribute", kernel, max_dynamic_shared_bytes, shared_bytes)
    # Triton adds parameters for scratch memory, which these kernels do not use.
    addresses = [ctypes.c_uint64() for _ in range(ptx.count(".param .u64"))]
    for address, array in zip(addresses, arrays, strict=False):
        host, size = ctypes.c_void_p(array.ctypes.data), ctypes.c_size_t(array.nbytes)
        call("cuMemAlloc_v2", ctypes.byref(address), size)
        call("cuMemcpyHtoD_v2", address, host, size)
    parameters = (ctypes.c_void_p * len(addresses))(*map(ctypes.addressof, addresses))
    call("cuLaunchKernel", kernel, 1, 1, 1, 32 * WARPS, 1, 1, shared_bytes, None, parameters, None)
    call("cuMemcpyDtoH_v2", host, addresses[len(arrays) - 1], size)
    call("cuCtxSynchronize")


@pytest.mark.parametrize(
    ("sm", "element", "turned", "instruction"),
    [
        (90, "fp16", False, "wgmma.mma_async"),
        (90, "fp16", True, "wgmma.mma_async"),
        (80, "fp16", False, "mma.sync.aligned.m16n8k16"),
        (80, "fp32", True, "mma.sync.aligned.m16n8k8"),
    ],
)
def test_the_emulator_multiplies_as_triton_expects(
    sm, element, turned, instruction, tmp_path, monkeypatch
):
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    ptx, shared_bytes = compile_product(sm, element, turned)
    assert instruction in ptx
    random = np.random.default_rng(0)
    a, b = (random.integers(-9, 10, shape) for shape in [(128, 64), (64, 256)])
    dtype = element.replace("fp", "float")
    c = np.zeros((128, 256), np.float32)
    run(
        ptx, shared_bytes, [*(np.ascontiguousarray(x.T if turned else x, dtype) for x in (a, b)), c]
    )
    np.testing.assert_array_equal(c, a @ b)
