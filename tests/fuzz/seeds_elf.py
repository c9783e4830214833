"""A program of one segment and a table of functions, with the AES key schedule's first instructions."""

import struct


def seeds() -> dict[str, list[bytes]]:
    routine = bytes.fromhex("4883ec08 0f10070f57e4 488d4210 81fe00010000 660f3adfc801 c3")
    table = b"\x01\x1b\x03\x3b" + struct.pack("<iIii", 0, 1, 48, 0)
    head = b"\x7fELF\2\1\1" + bytes(9) + struct.pack("<HHIQQQIHHHHHH", 2, 62, 1, 0, 64, 0, 0, 64, 56, 2, 64, 0, 0)
    code = struct.pack("<IIQQQQQQ", 1, 5, 0, 0, 0, 512, 512, 16)
    frames = struct.pack("<IIQQQQQQ", 0x6474E550, 4, 176, 176, 176, len(table), len(table), 4)
    return {"elf": [(head + code + frames + table).ljust(223, b"\x90") + b"\xc3" + routine]}
