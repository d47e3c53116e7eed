"""Runs compiled code on an emulated processor. ../Host.cpp calls `entry`."""

import ctypes
import functools
import importlib
import os
import threading
import traceback

from .machine import Pages

# The module and the class for each instruction set.
MACHINES = {"x86-64-v4": (".avx512", "Avx512"), "armv8-a": (".neon", "Neon")}

# lowering/cpu/Abi.h declares these two.
Entry = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_void_p, ctypes.c_void_p)


class Runtime(ctypes.Structure):
    _fields_ = [(name, ctypes.c_void_p) for name in ("reserve", "launch", "persistent")]


def uninitialized(size):
    """Filled with NaN, so that code which counts on zeros fails."""
    return Pages(size, b"\xff" * size)


class Emulation:
    """One machine, with a runtime that runs the tiles in order. Calls take turns."""

    def __init__(self, instruction_set):
        module, name = MACHINES[instruction_set]
        self.machine = getattr(importlib.import_module(module, __name__), name)()
        self.services = [self.machine.expose(service) for service in (self.reserve, self.launch)]
        self.lock = threading.Lock()
        self.entries = {}
        self.arena = self.scratch = None

    def reserve(self, _runtime, arena_bytes, scratch_bytes, *_):
        self.arena, self.scratch = uninitialized(arena_bytes), uninitialized(scratch_bytes)
        return self.arena.address

    def launch(self, _runtime, kernel, arguments, tiles, _cycles):
        for tile in range(ctypes.c_int64(tiles).value):
            self.machine.call(kernel, arguments, tile, tile - 1, self.scratch.address)

    def run(self, address, given_runtime, buffers):
        runtime = Runtime(*self.services, Runtime.from_address(given_runtime).persistent)
        try:
            with self.lock:
                return self.machine.call(address, ctypes.addressof(runtime), buffers)
        except Exception:
            # As a fault would on the real processor. ctypes would go on with no status.
            traceback.print_exc()
            os.abort()

    def entry(self, address):
        with self.lock:
            self.machine.forget_code()
            entry = self.entries.setdefault(address, Entry(functools.partial(self.run, address)))
        return ctypes.cast(entry, ctypes.c_void_p).value


emulation_of = functools.cache(Emulation)
starting = threading.Lock()


def entry(instruction_set, address):
    """The address of a function of this process, which runs the entry point at `address`."""
    with starting:
        return emulation_of(instruction_set).entry(address)
