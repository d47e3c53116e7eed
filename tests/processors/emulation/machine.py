"""An emulated processor that shares this process's memory, at the same addresses."""

import ctypes
import mmap
from abc import ABC, abstractmethod
from collections.abc import Callable

STACK_BYTES = 8 << 20


class Pages:
    """Fresh memory, which lasts as long as this object."""

    def __init__(self, size, contents=b""):
        self.memory = mmap.mmap(-1, max(size, 1), flags=mmap.MAP_PRIVATE)
        self.memory.write(contents)
        self.address = ctypes.addressof(ctypes.c_char.from_buffer(self.memory))


class Machine(ABC):
    """Calls go both ways, by the C calling convention, and pass only integers and pointers."""

    # Registers.
    arguments: tuple
    result: object
    callee: object
    stack_pointer: object
    # Machine code that calls `callee` and then traps.
    caller_code: bytes
    # A function that only traps. The stack is aligned there, and the return address is safe on it.
    callback_code: bytes

    def __init__(self):
        self.stack = Pages(STACK_BYTES)
        self.caller = Pages(mmap.PAGESIZE, self.caller_code)
        self.callbacks = {}
        self.write(self.stack_pointer, self.stack.address + STACK_BYTES)

    @abstractmethod
    def read(self, register) -> int: ...

    @abstractmethod
    def write(self, register, value: int) -> None: ...

    @abstractmethod
    def run(self, address: int) -> int:
        """Runs from `address` to the next trap, and returns the address after that."""

    @abstractmethod
    def forget_code(self) -> None:
        """Drops what has been decoded, since new code may be where old code was."""

    def expose(self, function: Callable) -> int:
        """The address at which emulated code can call `function`."""
        stub = Pages(mmap.PAGESIZE, self.callback_code)
        self.callbacks[stub.address] = (stub, function)
        return stub.address

    def call(self, address, *arguments):
        """A callback may use this too."""
        for register, value in zip(self.arguments, arguments, strict=False):
            self.write(register, value % 2**64)
        self.write(self.callee, address)
        position = self.run(self.caller.address)
        while (page := position - position % mmap.PAGESIZE) != self.caller.address:
            _, function = self.callbacks[page]
            self.write(self.result, function(*map(self.read, self.arguments)) or 0)
            position = self.run(position)
        return self.read(self.result)
