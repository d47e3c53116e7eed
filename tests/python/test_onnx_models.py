"""Real models, against ONNX Runtime."""

import numpy as np
import onnxruntime
import pytest

import sdfuse
from race import pretrained


def relative_error(function, session, inputs):
    [ours], [theirs] = function(**inputs), session.run(None, inputs)
    assert ours.shape == theirs.shape
    return np.abs(ours - theirs).max() / np.abs(theirs).max()


def test_one_compile_of_minilm_serves_every_batch_and_length(tmp_path, monkeypatch):
    path = pretrained.fetch_minilm()
    session = onnxruntime.InferenceSession(path)
    # Each compile leaves a file in the cache.
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.delenv("SDFUSE_NO_CACHE", raising=False)
    monkeypatch.delenv("SDFUSE_VERIFY")
    function = sdfuse.load(path).compile()
    compiled = set(tmp_path.rglob("*"))
    assert compiled
    for batch, length in [(1, 16), (1, 1), (3, 7), (8, 33), (1, 512)]:
        assert relative_error(function, session, pretrained.sentences(batch, length)) < 1e-4
    assert set(tmp_path.rglob("*")) == compiled
    with pytest.raises(sdfuse.Error, match="512"):
        function(**pretrained.sentences(1, 513))


def test_resnet18(tmp_path):
    path = pretrained.export_resnet18(tmp_path)
    function, session = sdfuse.load(path).compile(), onnxruntime.InferenceSession(path)
    for batch in 1, 3:
        assert relative_error(function, session, pretrained.images(batch)) < 1e-4
