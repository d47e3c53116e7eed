"""An ARMv8.0 processor, emulated by Unicorn."""

import mmap

import unicorn
from unicorn import arm64_const as arm

from .machine import Machine

REGION_BYTES = 1 << 30
# QEMU's number for the exception that `svc` raises.
SUPERVISOR_CALL = 2


def instructions(*words):
    return b"".join(word.to_bytes(4, "little") for word in words)


class Neon(Machine):
    arguments = tuple(getattr(arm, f"UC_ARM64_REG_X{number}") for number in range(5))
    result = arm.UC_ARM64_REG_X0
    callee = arm.UC_ARM64_REG_X9
    stack_pointer = arm.UC_ARM64_REG_SP
    caller_code = instructions(
        0xD63F0120,  # blr x9
        0xD4000001,  # svc 0
    )
    callback_code = instructions(
        0xF81F0FFE,  # str x30, [sp, -16]!
        0xD4000001,  # svc 0
        0xF84107FE,  # ldr x30, [sp], 16
        0xD65F03C0,  # ret
    )

    def __init__(self):
        self.engine = unicorn.Uc(unicorn.UC_ARCH_ARM64, unicorn.UC_MODE_ARM)
        self.engine.ctl_set_cpu_model(arm.UC_CPU_ARM64_A72)
        # Physical addresses would be too narrow.
        self.engine.ctl_set_tlb_mode(unicorn.UC_TLB_VIRTUAL)
        self.engine.hook_add(unicorn.UC_HOOK_MEM_UNMAPPED, self.map_region)
        self.engine.hook_add(unicorn.UC_HOOK_INTR, self.stop)
        self.exception = None
        super().__init__()

    def map_region(self, engine, _access, address, *_):
        end = (address // REGION_BYTES + 1) * REGION_BYTES
        # Unicorn takes no null pointer.
        start = max(end - REGION_BYTES, mmap.PAGESIZE)
        engine.mem_map_ptr(start, end - start, unicorn.UC_PROT_ALL, start)
        return True

    def stop(self, engine, exception, _):
        self.exception = exception
        engine.emu_stop()

    def read(self, register):
        return self.engine.reg_read(register)

    def write(self, register, value):
        self.engine.reg_write(register, value)

    def run(self, address):
        self.exception = None
        self.engine.emu_start(address, until=0)
        position = self.read(arm.UC_ARM64_REG_PC)
        if self.exception != SUPERVISOR_CALL:
            raise RuntimeError(f"exception {self.exception} at {position:#x}")
        return position

    def forget_code(self):
        self.engine.ctl_flush_tb()
