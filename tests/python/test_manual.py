import re
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize(
    "page", ["../README.md", "files.md", "onnx.md", "python.md", "training.md"]
)
def test_the_examples_of_a_page_run(page):
    examples = re.findall(r"```python\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)
    assert examples
    exec("".join(examples), {})
