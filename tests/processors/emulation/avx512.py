"""An x86-64 processor with AVX-512, emulated by Bochs.

Its physical addresses are narrower than the host's virtual ones, so it pages. Each table is made
when Bochs first reads it; the Intel SDM, volume 3, section 4.5, has their layout.
"""

import mmap
import struct

import bochscpu
import bochscpu.cpu
import bochscpu.memory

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
    # The trap is `clflush [rsp]`, which Bochs reports and LLVM never emits.
    caller_code = bytes.fromhex("ffd0 0fae3c24")  # call rax; trap
    callback_code = bytes.fromhex("53 0fae3c24 5b c3")  # push rbx; trap; pop rbx; ret

    def __init__(self):
        self.tables = []
        # For each frame, the address in this process that it stands for.
        self.frames = []
        self.fault = None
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
        self.fault = self.fault or f"exception {vector} near {self.cpu.rip:#x}"
        session.stop()

    def read(self, register):
        return getattr(self.cpu, register)

    def write(self, register, value):
        setattr(self.cpu, register, value)

    def run(self, address):
        self.cpu.rip = address
        self.session.run([self.hook])
        if self.fault:
            raise RuntimeError(self.fault)
        return self.cpu.rip

    def forget_code(self):
        self.call(self.invalidator.address)
