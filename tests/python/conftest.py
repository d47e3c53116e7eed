import os

import pytest

import sdfuse

os.environ["SDFUSE_VERIFY"] = "1"


@pytest.fixture
def g():
    return sdfuse.Graph()
