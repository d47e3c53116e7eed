"""What needs a process of its own."""

import os
import subprocess
import sys

import pytest

LARGE_CALL = """
import numpy as np
g = sdfuse.Graph()
f = g.compile(g.sum(g.placeholder("x", "float32", [-1]) * 2))
ones = np.ones(1 << 20, np.float32)
assert f(ones) == (1 << 21,)
"""


def run(script, *command):
    subprocess.run([*command, sys.executable, "-c", script], check=True, timeout=300)


@pytest.mark.parametrize("modules", ["sdfuse, torch, jax", "torch, jax, sdfuse"])
def test_shares_a_process_and_arrays_with_pytorch_and_jax(modules):
    run(f"""import {modules}
{LARGE_CALL}
tensor = torch.ones(1 << 20)
assert f(tensor)[0] == f(jax.jit(jax.numpy.abs)(ones))[0] == 2 * tensor.sum().item()
assert f(tensor[::2]) == (1 << 20,)

halves = torch.arange(4, dtype=torch.bfloat16)
sdfuse.exec_op("transpose", [halves.flip(0)], out=[halves])
assert halves.tolist() == [3, 2, 1, 0]

[result] = sdfuse.exec_op("neg", [tensor])
assert torch.from_dlpack(result).data_ptr() == result.ctypes.data
""")


def test_runs_in_a_forked_child():
    run(f"""import os, sdfuse
{LARGE_CALL}
if os.fork() == 0:
    os._exit(f(ones) != (1 << 21,))
assert os.wait()[1] == 0
""")


def test_starts_no_thread_on_one_processor():
    script = f"""import os, sdfuse
{LARGE_CALL}
assert len(os.listdir("/proc/self/task")) == 1
"""
    run(script, "taskset", "--cpu-list", str(min(os.sched_getaffinity(0))))


def test_memory_stays_flat():
    run("""import resource, numpy as np, sdfuse
def work(graphs):
    for _ in range(graphs):
        g = sdfuse.Graph()
        f = g.compile(-g.placeholder("x", "float32", [4]))
        x = np.ones(4, np.float32)
        for _ in range(5000):
            f(x)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss

before = work(20)
assert (grown := work(200) - before) < 2048, f"{grown} KiB"
""")
