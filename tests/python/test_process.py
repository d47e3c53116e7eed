"""What needs a process of its own."""

import contextlib
import itertools
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from isolation import MIB, isolated, measures_memory, memory_in_use, with_memory_to_spare
from numpy.testing import assert_array_equal

import sdfuse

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


@isolated
def test_an_interrupt_ends_a_long_fit_at_a_whole_step():
    g = sdfuse.Graph()
    w = g.var("w", np.zeros(MIB, np.float32))
    trainer = g.trainer(g.sum(w), sdfuse.Sgd(1))

    def interrupt():
        while trainer.iteration < 5:
            time.sleep(0.001)
        os.kill(os.getpid(), signal.SIGINT)

    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        trainer.fit(batches=itertools.repeat(()), progress=False)
    assert_array_equal(g.value(w), -trainer.iteration)


@isolated
def test_forks_while_other_threads_train_and_compile():
    """The forking thread holds the GIL, which the others need in the middle of a step."""
    g = sdfuse.Graph()
    w = g.var("w", np.zeros(MIB // 8, np.float32))
    trainer, f = g.trainer(g.sum(w), sdfuse.Sgd(lambda _: 1)), g.compile(g.max(w))
    tasks = [trainer.step, trainer.step, f, lambda: g.compile(-w)]
    done = threading.Event()

    def repeat(task):
        while not done.is_set():
            task()

    def is_sound():
        for task in tasks:
            task()
        return (g.value(w) == -trainer.iteration).all()

    with ThreadPoolExecutor(len(tasks)) as pool:
        busy = pool.map(repeat, tasks)
        try:
            for _ in range(8):
                trainer.step()
                if os.fork() == 0:
                    signal.alarm(600)
                    os._exit(not is_sound())
                assert os.wait()[1] == 0
        finally:
            done.set()
        list(busy)


def growth(work, warm_up, times):
    """Of the resident memory, in bytes."""
    for index in range(warm_up + times):
        if index == warm_up:
            before = memory_in_use("VmRSS")
        work(index)
    return memory_in_use("VmRSS") - before


@measures_memory
@isolated
def test_one_compile_serves_500_batch_sizes():
    g = sdfuse.Graph()
    x, w = g.placeholder("x", "float32", [-1, 30]), g.var("w", np.ones((30, 20), np.float32))
    f = g.compile(g.sum(g.nn.relu(x @ w)), [w])
    ones = np.ones((500, 30), np.float32)

    def call(index):
        rows = 500 - index
        total, gradient = f(ones[:rows])
        assert total == rows * 600
        assert_array_equal(gradient, rows)

    call(0)
    # There is no room for a compile.
    with with_memory_to_spare(16 * MIB):
        assert growth(call, 1, 499) < 4 * MIB


@measures_memory
@isolated
def test_a_million_calls_leave_memory_flat():
    g = sdfuse.Graph()
    f, x = g.compile(-g.placeholder("x", "float32", [4])), np.ones(4, np.float32)
    assert growth(lambda _: f(x), 1000, 10**6) < MIB


@isolated
def test_steps_single_ops_and_errors_leave_memory_flat():
    g = sdfuse.Graph()
    rows, x = g.placeholder("rows", "int64", [-1]), np.ones(4, np.float32)
    trainer = g.trainer(g.gather(g.var("w", x), rows), sdfuse.Sgd())

    def work(_):
        trainer.step([1, 2])
        sdfuse.exec_op("neg", [x], out=[x])
        with contextlib.suppress(sdfuse.Error):
            trainer.step([4])

    assert growth(work, 1000, 30_000) < MIB // 2


@pytest.mark.parametrize("graphs", [200, pytest.param(10_000, marks=pytest.mark.slow)])
@measures_memory
@isolated
def test_graphs_that_are_compiled_and_dropped_leave_memory_flat(graphs):
    def work(index):
        g = sdfuse.Graph()
        assert g.compile(g.placeholder("x", "float32", []) + index)(1) == (index + 1,)

    assert growth(work, 20, graphs) < 2 * MIB
