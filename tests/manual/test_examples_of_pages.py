import contextlib
import shutil

import numpy as np
import pytest
from pages import PAGES, ROOT, Page
from reader import BUILD, Reader, Rotten

import sdfuse


@pytest.fixture(scope="session")
def samples(tmp_path_factory):
    """The files that the manual takes its reader to have: a classifier of images, and data."""
    g = sdfuse.Graph()
    x, y = g.placeholder("in", "float32", [-1, 784]), g.placeholder("label", "float32", [-1, 10])
    w, b = g.var("w", sdfuse.init.he_normal([784, 10], seed=1)), g.var("b", np.zeros(10, "float32"))
    logits = g.nn.linear(x, w, b).rename("logits")
    g.nn.softmax(logits).rename("out")
    g.features, g.labels = x, y
    g.losses = g.loss.softmax_cross_entropy(y, logits).rename("loss")
    g.outputs = "out"
    g.trainer(updater=sdfuse.Adam())
    images, classes = sdfuse.init.uniform([40, 784], 0, 1, seed=2), np.arange(40) % 10

    folder = tmp_path_factory.mktemp("samples")
    with contextlib.chdir(folder):
        g.save("model.fb")
        np.save("images.npy", images)
        np.save("labels.npy", np.eye(10, dtype="float32")[classes])
        np.savetxt("data.csv", np.column_stack([classes, images]), "%g", delimiter=",")
    return folder


@pytest.fixture(autouse=True)
def folder(samples, tmp_path, monkeypatch):
    shutil.copytree(samples, tmp_path, dirs_exist_ok=True)
    (tmp_path / "build").symlink_to(BUILD)
    (tmp_path / "docs").symlink_to(ROOT / "docs")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", [p for p in PAGES if any(p.blocks())], ids=lambda page: page.name)
def test_a_page_does_what_it_says(page):
    Reader().follow(page)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("```rust\nfn main() {}\n```", "neither be run nor"),
        ("```\nsdfuse --help\n```", "neither be run nor"),
        ("    sdfuse --help\n", "neither be run nor"),
        ("```python long\npass\n```", "neither be run nor"),
        ("- In a list:\n  ```sh\n  sdfuse walk\n  ```", "bash ended with 2"),
        ("```sh\ntools/test\n```", "must be marked as long"),
        ("```sh long\ntools/absent\n```", "there is no tools/absent"),
        ("```c\nint main(void) { return 3; }\n```", "program ended with 3"),
        ("```c file=main.c\nint x;\n```", "no command uses main.c"),
        ("```mlir\nsd.absent\n```", "sdfuse-opt ended with 1"),
        ("```python\nprint(1)\n```\n```text\n2\n```", "the output is:\n1"),
        ("```sh long\ntools/test\n```\n```text\n2\n```", "the block before it is not run"),
        (
            "```mlir excerpt of=docs/examples/hinge.mlir stage=gradients\n%0 = sd.grad %1\n```",
            "nothing like '%0 = sd.grad %1'",
        ),
    ],
)
def test_a_rotten_block_is_caught(text, complaint):
    with pytest.raises(Rotten, match=complaint):
        Reader().follow(Page(ROOT / "README.md", text))
