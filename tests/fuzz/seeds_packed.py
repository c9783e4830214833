"""Seeds for packed captures. The frames hold stored blocks, so they need no compressor."""
import struct

PCAP = struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 1) + struct.pack("<4I", 1, 0, 60, 60) + bytes(60)
SKIPPABLE = struct.pack("<II", 0x184D2A50, 4) + bytes(4)


def zstd(data: bytes) -> bytes:
    return b"\x28\xb5\x2f\xfd\x00\x00" + (len(data) << 3 | 1).to_bytes(3, "little") + data


def lz4(data: bytes) -> bytes:
    return b"\x04\x22\x4d\x18\x60\x40\x82" + struct.pack("<I", len(data) | 1 << 31) + data + bytes(4)


def seeds() -> dict[str, list[bytes]]:
    whole = [pack(PCAP) for pack in (zstd, lz4)]
    joined = [pack(PCAP[:30]) + SKIPPABLE + pack(PCAP[30:]) for pack in (zstd, lz4)]
    return {"capture": [*whole, *joined, SKIPPABLE + zstd(PCAP)]}
