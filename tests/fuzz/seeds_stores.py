"""Seeds with the conversations of data stores."""

import gzip
import struct
import zlib

import hpack

from traffic import HTTP2_PREFACE, SECRET, http2_frame

Turns = list[tuple[bool, bytes]]
MIDSTREAM, INTERNAL_SERVER, NO_OPENING = 2, 1 << 2, 7 << 2


def as_pieces(turns: Turns, options: int) -> bytes:
    out = bytes([options])
    for from_server, data in turns:
        for at in range(0, len(data), 256):
            out += bytes([from_server, len(data[at : at + 256]) - 1]) + data[at : at + 256]
    return out


def postgres() -> list[Turns]:
    def message(kind: bytes, body: bytes = b"") -> bytes:
        return kind + struct.pack("!I", len(body) + 4) + body

    values = {
        25: b"hunter2-Xy",
        17: b"\\x00ff",
        20: struct.pack("!q", 4111111111111111),
        701: struct.pack("!d", 1.5),
        700: struct.pack("!f", 1.5),
        1700: struct.pack("!7H", 3, 1, 0, 2, 12, 3456, 7800),
        1184: bytes(8),
        1082: bytes(4),
        869: bytes([2, 32, 0, 4, 10, 0, 0, 1]),
        2950: bytes(range(16)),
        3802: b"\1" + SECRET,
        1007: struct.pack("!7I", 1, 0, 23, 1, 1, 4, 77777),
    }
    count = struct.pack("!H", len(values))
    columns = message(b"T", count + b"".join(b"password\0" + struct.pack("!6xI8x", oid) for oid in values))
    fields = count + b"".join(struct.pack("!I", len(value)) + value for value in values.values())
    row, done = message(b"D", fields), message(b"C", b"SELECT 1\0") + message(b"Z", b"I")
    start = [(False, struct.pack("!II", 8, 80877103)), (True, b"N"), (False, message(b"", b"\0\3\0\0user\0a\0\0"))]
    prepare = message(b"P", b"s\0SELECT 1\0\0\0") + message(b"D", b"Ss\0")
    execute = message(b"B", b"\0s\0" + bytes(6)) + message(b"E", bytes(5)) + message(b"S")
    copy = message(b"Q", b"COPY (SELECT a, f(b) AS token FROM t) TO STDOUT CSV HEADER\0")
    lines = message(b"H", b"\0\0\2" + bytes(4)) + message(b"d", b'a,"b,c"\n') + message(b"d", b"a\t\\N\n")
    tuples = message(b"H", b"\1\0\0") + message(b"d", b"PGCOPY\n\xff\r\n" + bytes(9) + fields)
    return [
        start + [(False, prepare), (True, columns), (False, execute), (True, row + done)],
        [(False, execute), (True, row + row + message(b"E", b"Mno\0\0") + done)],
        [(False, copy), (True, lines + done), (False, copy), (True, tuples + done)],
    ]


def mysql() -> list[Turns]:
    def packets(first: int, *bodies: bytes) -> bytes:
        return b"".join(struct.pack("<I", len(body) | n << 24) + body for n, body in enumerate(bodies, first))

    def login(capabilities: int) -> Turns:
        answer = packets(1, struct.pack("<I28x", capabilities) + b"app\0\0")
        return [(True, packets(0, b"\n8.0.1" + bytes(40))), (False, answer), (True, packets(2, bytes(7)))]

    def packed(data: bytes) -> bytes:
        body = zlib.compress(data)
        return struct.pack("<I", len(body)) + len(data).to_bytes(3, "little") + body

    end, query = b"\xfe\0\0\2\0", packets(0, b"\3SELECT 1")
    columns = [b"\3def\0\0\0\5token\0\x0c" + struct.pack("<6xB5x", kind) for kind in (253, 8, 5, 12, 11)]
    text = packets(1, b"\5", *columns, end, b"\x0ahunter2-Xy\0011\xfb\0\0", end)
    row = b"\0\0\x0ahunter2-Xy" + struct.pack("<qd", -5, 1.5) + b"\4\xea\7\1\1\0"
    prepared = packets(1, struct.pack("<BIHH3x", 0, 1, 5, 1), columns[0], *columns)
    execute = packets(0, b"\x17\1\0\0\0\0\1\0\0\0")
    return [
        login(0x200) + [(False, query), (True, text), (False, query), (True, packets(1, b"\xff" + SECRET))],
        login(0x220) + [(False, packed(query)), (True, packed(text))],
        [(False, packets(0, b"\x16SELECT ?")), (True, prepared), (False, execute)]
        + [(True, packets(1, b"\5\0", row, row, end + b"\0\0"))],
    ]


def redis() -> list[Turns]:
    def array(*items: bytes) -> bytes:
        return b"*%d\r\n" % len(items) + b"".join(b"$%d\r\n%s\r\n" % (len(item), item) for item in items)

    pair = array(b"password", b"\x80\4hunter2-Xy\0\0\0\0\0\0")
    transaction = array(b"MULTI") + array(b"MGET", b"a", b"token") + array(b"HGET", b"a", b"pw") + array(b"EXEC")
    resp3 = b">1\r\n+a\r\n|1\r\n+a\r\n,1.5\r\n%1\r\n+token\r\n=9\r\ntxt:hello\r\n"
    return [
        [(False, array(b"HGETALL", b"a")), (True, pair), (False, b"GET a\r\n"), (True, resp3)],
        [(False, transaction), (True, b"+OK\r\n+QUEUED\r\n+QUEUED\r\n*2\r\n" + pair + b"$-1\r\n")],
    ]


def grpc() -> list[Turns]:
    entry = b"\n\5token\x12\x0c\x1a\x0ahunter2-Xy"
    message = b"\n" + bytes([len(entry)]) + entry + b"\x10\x96\x81\1\x19" + struct.pack("<dBf", 1.5, 0x25, 2.5)
    bodies = enumerate([message, gzip.compress(message, mtime=0)])
    data = http2_frame(0, 1, 1, b"".join(struct.pack("!BI", flag, len(body)) + body for flag, body in bodies))
    kind = ("content-type", "application/grpc")
    call = http2_frame(1, 4, 1, hpack.Encoder().encode([(":method", "POST"), (":path", "/a/B"), kind])) + data
    reply = http2_frame(1, 4, 1, hpack.Encoder().encode([(":status", "200"), kind])) + data
    return [[(False, opening + call), (True, reply)] for opening in (HTTP2_PREFACE, b"")]


def seeds() -> dict[str, list[bytes]]:
    talks = postgres() + mysql() + redis() + grpc()
    return {
        "stores": [as_pieces(talk, NO_OPENING | late) for talk in talks for late in (0, MIDSTREAM)],
        "session": [as_pieces(talk, INTERNAL_SERVER | late) for talk in talks for late in (0, MIDSTREAM)],
    }
