import platform
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import sdfuse


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.delenv("SDFUSE_VERIFY")
    monkeypatch.delenv("SDFUSE_NO_CACHE", raising=False)
    return tmp_path


def entries(home):
    """Each entry's file, with the number that changes if it is written again."""
    return {path: path.stat().st_ino for path in home.glob("sdfuse/*/*")}


def run_a_graph(scale=2.0, weight=1.0, **options):
    """Its code has dynamic extents, an assumption, a check on the data and a packed constant."""
    g = sdfuse.Graph()
    x, rows = g.placeholder("x", "float32", [-1, -1]), g.placeholder("rows", "int64", [-1])
    product = g.gather(x, rows) @ g.constant("w", np.full((40, 50), weight, np.float32))
    f = g.compile(product * scale, **options)
    ones = np.ones((3, 40), np.float32)
    assert_array_equal(f(ones, [0, 2])[0], np.full((2, 50), 40 * weight * scale))
    with pytest.raises(sdfuse.Error, match="gather: "):
        f(ones, [3])
    with pytest.raises(sdfuse.Error, match="matmul: "):
        f(ones[:, 1:], [0, 2])


def test_the_same_graph_is_compiled_once(home):
    run_a_graph()
    first = entries(home)
    run_a_graph(weight=3.0, threads=1)
    assert len(first) == 1
    assert entries(home) == first


def test_another_graph_or_option_is_another_entry(home):
    run_a_graph()
    run_a_graph(scale=np.nextafter(np.float32(2), 3))
    run_a_graph(fuse=False)
    run_a_graph(target="cpu:x86-64" if platform.machine() == "x86_64" else "cpu:armv8-a")
    assert len(entries(home)) == 4


@pytest.mark.parametrize(
    "damage", [lambda text: b"", lambda text: text[:-100], lambda text: text[:500] + text[:499:-1]]
)
def test_a_damaged_entry_is_a_miss(home, damage):
    run_a_graph()
    [entry] = entries(home)
    whole = entry.read_bytes()
    entry.write_bytes(damage(whole))
    run_a_graph()
    assert entry.read_bytes() == whole


def test_a_cache_that_cannot_be_written_costs_only_time(home):
    (home / "sdfuse").write_text("in the way")
    run_a_graph()
    assert (home / "sdfuse").read_text() == "in the way"


def test_it_can_be_turned_off(home, monkeypatch):
    monkeypatch.setenv("SDFUSE_NO_CACHE", "1")
    run_a_graph()
    assert not list(home.iterdir())


def test_eight_processes_compile_one_graph_at_once(home):
    processes = [subprocess.Popen([sys.executable, __file__]) for _ in range(8)]
    assert [process.wait() for process in processes] == [0] * 8
    shared = entries(home)
    run_a_graph()
    assert len(shared) == 1
    assert entries(home) == shared


if __name__ == "__main__":
    run_a_graph()
