"""An x86-64 processor with AVX-512, emulated by Bochs.

Its physical addresses are narrower than the host's virtual ones, so it pages. Each table is made
when Bochs first reads it; the Intel SDM, volume 3, section 4.5, has their layout.
"""

import ctypes
import mmap
import struct

import bochscpu
import bochscpu.cpu
import bochscpu.memory

from . import gathers
from .machine import Machine, Pages

PAGE, LARGE_PAGE, GIB = 1 << 12, 1 << 21, 1 << 30
ENTRIES = 512
# Bits of a table's entry.
PRESENT_AND_WRITABLE, IS_LARGE_PAGE = 0x3, 0x80

# Physical addresses: of the top table, of the tables of each level below it, and of the frames of
# 1 GiB. Those start above the devices' registers.
TOP_TABLE, POINTER_TABLES, DIRECTORIES, FRAMES = LARGE_PAGE, 2 * LARGE_PAGE, GIB, 4 * GIB

CR4_OSFXSR, CR4_OSXMMEXCPT, CR4_OSXSAVE = 1 << 9, 1 << 10, 1 << 18
# x87, SSE, AVX, and AVX-512's masks, upper halves and upper registers.
XCR0_AVX512 = 0b1110_0111
# Every exception masked, and rounding to the nearest.
DEFAULT_MXCSR = 0x1F80
INVALID_OPCODE = 6

# `clflush [rsp]`, which Bochs reports and LLVM never emits.
TRAP = bytes.fromhex("0fae3c24")
STUB_BYTES = 16


def flat_segment(selector, attributes):
    segment = bochscpu.Segment()
    segment.present, segment.selector, segment.attr = True, selector, attributes
    segment.base, segment.limit = 0, 0xFFFF_FFFF
    return segment


def initial_state():
    """64-bit mode at privilege level 0, where `invd` is allowed."""
    state = bochscpu.State()
    bochscpu.cpu.set_long_mode(state)
    state.cr3 = TOP_TABLE
    state.cr4 |= CR4_OSFXSR | CR4_OSXMMEXCPT | CR4_OSXSAVE
    state.xcr0, state.mxcsr, state.mxcsr_mask = XCR0_AVX512, DEFAULT_MXCSR, 0xFFFF
    state.cs = flat_segment(0x08, attributes=0x209B)
    state.ds = state.es = state.fs = state.gs = state.ss = flat_segment(0x10, attributes=0xC093)
    return state


class Avx512(Machine):
    arguments = ("rdi", "rsi", "rdx", "rcx", "r8")
    result = "rax"
    callee = "rax"
    stack_pointer = "rsp"
    caller_code = b"\xff\xd0" + TRAP  # call rax
    callback_code = b"\x53" + TRAP + b"\x5b\xc3"  # push rbx; pop rbx; ret

    def __init__(self):
        self.tables = []
        # For each frame, the address in this process that it stands for.
        self.frames = []
        self.fault = None
        # Memory that never held other code, so that Bochs has decoded none of it.
        self.stub_memory = Pages(LARGE_PAGE)
        self.stubs = {}
        self.session = bochscpu.Session()
        self.session.missing_page_handler = self.supply_page
        self.cpu = self.session.cpu
        self.cpu.state = initial_state()
        self.hook = bochscpu.Hook()
        self.hook.clflush = lambda session, *_: session.stop()
        self.hook.exception = self.stop_at_fault
        self.invalidator = Pages(mmap.PAGESIZE, bytes.fromhex("0f08 c3"))  # invd; ret
        super().__init__()

    def entries_of(self, table):
        """What the table's first entry points at, the step to the next, and their flags."""
        if table == TOP_TABLE:
            return POINTER_TABLES, PAGE, 0
        if table < DIRECTORIES:
            return DIRECTORIES + (table - POINTER_TABLES) * ENTRIES, PAGE, 0
        self.frames.append((table - DIRECTORIES) // PAGE * GIB)
        return FRAMES + (len(self.frames) - 1) * GIB, LARGE_PAGE, IS_LARGE_PAGE

    def supply_page(self, physical):
        physical -= physical % PAGE
        if physical >= FRAMES:
            frame, offset = divmod(physical - FRAMES, GIB)
            address = self.frames[frame] + offset
        else:
            first, step, flags = self.entries_of(physical)
            entries = (first + i * step | flags | PRESENT_AND_WRITABLE for i in range(ENTRIES))
            self.tables.append(Pages(PAGE, struct.pack(f"<{ENTRIES}Q", *entries)))
            address = self.tables[-1].address
        bochscpu.memory.page_insert(physical, address)

    def stop_at_fault(self, session, _cpu, vector, _code):
        self.fault = self.fault or (vector, self.cpu.state)
        session.stop()

    def read(self, register):
        return getattr(self.cpu, register)

    def write(self, register, value):
        setattr(self.cpu, register, value)

    def run(self, address):
        while True:
            self.cpu.rip, self.fault = address, None
            self.session.run([self.hook])
            if not self.fault:
                return self.cpu.rip
            vector, state = self.fault
            # Bochs has already moved past the instruction.
            address = state.rip
            code = ctypes.string_at(address - gathers.LONGEST, gathers.LONGEST)
            rewritten = vector == INVALID_OPCODE and gathers.rewrite_last_instruction(code)
            if not rewritten:
                raise RuntimeError(f"exception {vector} at {address:#x}, after {code.hex(' ')}")
            self.run_rewritten(rewritten, state)

    def run_rewritten(self, instruction, state):
        saved = self.load(state, instruction.spare, state.zmm[instruction.indices].q)
        self.run(self.stub_for(instruction.code))
        self.load(self.cpu.state, instruction.spare, saved)

    def stub_for(self, code):
        if code not in self.stubs:
            self.stubs[code] = self.stub_memory.address + len(self.stubs) * STUB_BYTES
            ctypes.memmove(self.stubs[code], code + TRAP, len(code + TRAP))
        return self.stubs[code]

    def load(self, state, register, words):
        """Goes on from `state`, with `words` in a vector register. Returns what that held."""
        vectors = state.zmm
        old, vectors[register].q = vectors[register].q, words
        state.zmm = vectors
        self.cpu.state = state
        return old

    def forget_code(self):
        self.call(self.invalidator.address)
