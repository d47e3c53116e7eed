"""GPU functions and arrays from Python, on whichever driver the loader finds."""

import ctypes
import importlib
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sdfuse

X = np.arange(6, dtype=np.float32).reshape(2, 3)


def is_emulated():
    return "emulator" in sdfuse.device_name()


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    for name in "SDFUSE_VERIFY", "SDFUSE_NO_CACHE":
        monkeypatch.delenv(name, raising=False)
    return tmp_path / "sdfuse"


@pytest.fixture
def doubled():
    g = sdfuse.Graph()
    return g.compile(g.placeholder("x", "float32", [-1, 3]) * 2, target="cuda")


class Foreign:
    """Another library's array, which notes the streams that it is asked to order."""

    def __init__(self, array):
        self.array, self.streams = sdfuse.to_device(array), []

    def __dlpack__(self, *, stream=-1, max_version=None):
        self.streams.append(stream)
        return self.array.__dlpack__(stream=stream, max_version=max_version)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


class Unversioned(Foreign):
    def __dlpack__(self, *, stream=-1):
        return super().__dlpack__(stream=stream)


def test_results_are_where_the_inputs_are(doubled):
    [on_host], [on_device] = doubled(X), doubled(sdfuse.to_device(X))
    assert isinstance(on_host, np.ndarray)
    assert repr(on_device) == "<DeviceArray on cuda:0: float32[2, 3]>"
    assert (on_device.shape, on_device.dtype, on_device.device) == ((2, 3), np.float32, "cuda:0")
    assert_array_equal(on_host, 2 * X)
    assert_array_equal(on_device, 2 * X)
    with pytest.raises(ValueError, match="only as a copy"):
        np.asarray(on_device, copy=False)


@pytest.mark.parametrize("kind", [Foreign, Unversioned])
def test_shares_a_foreign_array_in_stream_order(doubled, kind):
    foreign = kind(X)
    doubled.call_into([foreign], foreign)
    assert foreign.streams[-1] == 1
    assert_array_equal(foreign.array, 2 * X)
    shared = sdfuse.to_device(foreign)
    doubled.call_into([shared], shared)
    assert_array_equal(foreign.array, 4 * X)


@pytest.mark.parametrize(
    "dtype", ["bool", "uint8", "int32", "int64", "float16", ml_dtypes.bfloat16, "float64"]
)
@pytest.mark.parametrize("array", [X, X.T, X[:0], X[1, 1]])
def test_every_dtype_and_shape_goes_there_and_back(dtype, array):
    array = array.astype(dtype)
    assert_array_equal(np.asarray(sdfuse.to_device(Foreign(array))), array, strict=True)


def test_holds_a_foreign_array_until_its_work_has_run(doubled):
    foreign = Foreign(X)
    unheld = sys.getrefcount(foreign.array)
    [result] = doubled(foreign)
    held = sys.getrefcount(foreign.array)
    sdfuse.synchronize()
    released = sys.getrefcount(foreign.array)
    # A real device may have finished already.
    assert held > unheld or not is_emulated()
    assert released == unheld
    assert_array_equal(result, 2 * X)


def test_makes_a_consumer_wait(doubled):
    driver = ctypes.CDLL("libcuda.so.1")
    context, stream = ctypes.c_void_p(), ctypes.c_void_p()
    [result] = doubled(sdfuse.to_device(X))
    seen = sdfuse.to_device(0 * X)

    def address(array):
        get = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        capsule = array.__dlpack__(stream=stream.value)
        tensor = get(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
        return ctypes.c_uint64(ctypes.c_uint64.from_address(tensor).value)

    assert driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
    assert driver.cuCtxPushCurrent_v2(context) == 0
    assert driver.cuStreamCreate(ctypes.byref(stream), 1) == 0
    size = ctypes.c_size_t(X.nbytes)
    assert driver.cuMemcpyDtoDAsync_v2(address(seen), address(result), size, stream) == 0
    assert driver.cuStreamSynchronize(stream) == 0
    assert driver.cuCtxPopCurrent_v2(ctypes.byref(context)) == 0
    assert_array_equal(seen, 2 * X)
    with pytest.raises(ValueError, match="a CUDA stream is"):
        result.__dlpack__(stream=0)


def test_runs_single_ops():
    [on_device] = sdfuse.exec_op("add", [Foreign(X), 1.5])
    assert isinstance(on_device, sdfuse.DeviceArray)
    assert_array_equal(on_device, X + 1.5)
    assert float(sdfuse.exec_op("reduce_sum", [on_device])[0]) == 24
    assert_array_equal(sdfuse.exec_op("neg", [X], target="cuda")[0], -X)
    with pytest.raises(sdfuse.Error, match="is on cuda:0, but the function runs on the CPU"):
        sdfuse.exec_op("neg", [on_device], target="cpu")


def test_trains_on_device_batches_and_saves_the_current_values(tmp_path):
    def train(target, batch):
        g = sdfuse.Graph()
        w = g.var("w", sdfuse.to_device(X))
        error = w - g.placeholder("y", "float32", [2, 3])
        trainer = g.trainer(g.mean(error * error), sdfuse.Adam(0.1), target=target)
        history = trainer.fit(batches=[[batch]] * 5, progress=False)
        g.save(tmp_path / "trained.mlir")
        return history.step_losses, sdfuse.load(tmp_path / "trained.mlir").value("w")

    for got, wanted in zip(train("cuda", Foreign(-X)), train("cpu", -X), strict=True):
        assert_allclose(got, wanted, rtol=1e-5)


def test_trains_and_predicts_from_many_threads():
    g = sdfuse.Graph()
    loss = g.sum(g.var("w", 0 * X) * g.placeholder("x", "float32", [2, 3]))
    trainer, predict = g.trainer(loss, sdfuse.Sgd(1), target="cuda"), g.compile(loss, target="cuda")

    def work(_):
        trainer.step(Foreign(X))
        sdfuse.synchronize()
        # Each sees a whole number of steps.
        return float(predict(Foreign(X))[0]) % (X * X).sum(), g.value("w")[1, 2] % 5

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(work, range(100))) == {(0, 0)}
    assert_array_equal(g.value("w"), -100 * X)


def test_specializes_on_the_elements_of_a_device_array():
    g = sdfuse.Graph()
    x, shape = g.placeholder("x", "float32", [-1, 3]), g.placeholder("shape", "int64", [2])
    f = g.compile(g.op("reshape", [x, shape]), target="cuda")
    for wanted in [3, 2], [1, 6]:
        assert_array_equal(f(X, sdfuse.to_device(wanted))[0], X.reshape(wanted))


def test_caches_the_code_of_each_target_apart(cache):
    g = sdfuse.Graph()
    y = -g.placeholder("x", "float32", [2, 3])
    options = [("cpu", False), ("cuda", False), ("cuda", True), ("cuda:0", True)]
    for target, tf32 in 2 * options:
        assert_array_equal(g.compile(y, target=target, tf32=tf32)(X)[0], -X)
    assert sum(path.is_file() for path in cache.rglob("*")) == 3


def test_the_example_of_the_manual_runs():
    page = Path(__file__).parents[3] / "docs/gpu.md"
    [example] = re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)
    names = {}
    exec(example, names)
    assert_allclose(names["g"].value("w"), np.full((3, 2), 0.999), rtol=1e-5)


@pytest.mark.parametrize("name", ["torch", "jax"])
def test_mixes_with_a_framework(doubled, name):
    if is_emulated():
        pytest.skip(f"{name} needs a real GPU")
    library = pytest.importorskip(name)
    if name == "torch":
        with library.cuda.stream(library.cuda.Stream()):
            x = library.tensor(X, device="cuda") + 1
            y = (library.from_dlpack(doubled(x)[0]) + 1).cpu()
    else:
        jnp = importlib.import_module("jax.numpy")
        y = jnp.from_dlpack(doubled(library.device_put(X, library.devices("cuda")[0]) + 1)[0]) + 1
    assert_array_equal(y, 2 * X + 3)
