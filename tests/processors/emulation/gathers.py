"""Bochs takes a gather or scatter for invalid if its indices are in one of the upper 16 registers.

This rewrites one to use a lower register. The Intel SDM, volume 2, section 2.7, has the encoding.
"""

from typing import NamedTuple

EVEX = 0x62
MAP_0F38 = 2
OPCODES = {*range(0x90, 0x94), *range(0xA0, 0xA4)}
# Bits 3 and 4 of the index register's number, inverted, in the second and the fourth byte.
X, V_PRIME = 0x40, 0x08
LONGEST = 11


class Rewritten(NamedTuple):
    code: bytes
    # The register that has the indices, and the one that `code` reads them from.
    indices: int
    spare: int


def rewrite_last_instruction(code):
    """None unless `code` ends with such an instruction."""
    # There is no displacement, or one of a byte, or one of four.
    for length in (7, 8, LONGEST):
        prefix, first, second, third, opcode, operands, address, *displacement = code[-length:]
        if (prefix, first & 7, third & V_PRIME) != (EVEX, MAP_0F38, 0) or opcode not in OPCODES:
            continue
        indices = (16 if first & X else 24) + (address >> 3 & 7)
        # Any but the register of the data.
        spare = (operands >> 3 & 7) ^ 1
        address = address & 0b11_000_111 | spare << 3
        parts = [EVEX, first | X, second, third | V_PRIME, opcode, operands, address, *displacement]
        return Rewritten(bytes(parts), indices, spare)
    return None
