"""Writes each fuzz target's first inputs: make_seeds.py FOLDER"""

import base64
import gzip
import importlib
import sys
import tempfile
from pathlib import Path
from typing import Any

import brotli
import zstandard

import costly
import quic
import traffic
import wire
from real_tls import Tls
from traffic import OUTSIDE, PROXY, SECRET, Net

ROOT = Path(__file__).resolve().parents[2]


def conversations() -> list[Any]:
    asked = wire.request("POST", "/?data=" + SECRET.hex(), "d", {"Content-Encoding": "gzip"}, gzip.compress(SECRET), 20)
    socket = Net().read()
    traffic.open_websocket(socket).send(traffic.websocket_frame(SECRET) + traffic.websocket_frame(b"\2\0", 0xC1))
    tunnel = Net()
    tunnel.connect(PROXY).send(b"CONNECT localhost:80 HTTP/1.1\r\n\r\n").reply(b"HTTP/1.1 200 OK\r\n\r\n").send(asked)
    upgrade = wire.request("GET", "/", "d", {"Upgrade": "h2c"})
    return [
        Net().read().talk(OUTSIDE, 80, asked),
        socket,
        tunnel,
        Net().read().tls("a.example", 99),
        Net().talk(OUTSIDE, 80, b"PROXY TCP4 192.0.2.1 10.0.0.1 1 80\r\n" + asked),
        Net().talk(OUTSIDE, 80, b"\r\n\r\n\0\r\nQUIT\n\x21\x11\0\x0c" + bytes(12) + asked),
        Net().talk(OUTSIDE, 80, traffic.http2_post(SECRET), traffic.http2_frame(1, 5, 1, b"\x88")),
        Net().talk(OUTSIDE, 80, traffic.http2_post(SECRET), traffic.http2_frame(1, 5, 1, b"\x88\x84\2\7CONNECT")),
        Net().talk(PROXY, 80, b"CONNECT a.example:80 HTTP/1.1\r\n\r\n" + asked, wire.response(status="407 No")),
        Net().talk(OUTSIDE, 80, upgrade, b"HTTP/1.1 101 Go\r\n\r\n" + traffic.http2_frame(1, 5, 1, b"\x88")),
        Net().talk(PROXY, 1080, b"\5\1\0\5\1\0\3\1x\0\x50" + asked, b"\5\0\5\0\0\1" + bytes(6)),
        Net().talk(traffic.INSIDE, 6379, b"*1\r\n$4\r\nPING\r\n", b"+PONG\r\n").lookup("a.example", OUTSIDE),
    ]


def as_pieces(net: Any, options: int) -> bytes:
    """Behind a read of SECRET on the second connection."""
    read = wire.response(SECRET)
    out = bytes([options, 9, len(read) - 1]) + read
    for packet in net.packets[-10:]:
        payload = packet.ip[40:] if packet.payload_size else b""
        for at in range(0, len(payload), 256):
            out += bytes([not packet.from_client, len(payload[at : at + 256]) - 1]) + payload[at : at + 256]
    return out


def as_costly_pieces(net: Any) -> bytes:
    """The first packets of each connection; what is inside goes on the second."""
    out = b""
    for packet in [packet for packet in net.packets if packet.payload_size][:8]:
        server = packet.ip[16:20] if packet.from_client else packet.ip[12:16]
        kind = 32 + 2 * (server[0] == 10) + (not packet.from_client)
        out += bytes([kind, 0]) + (packet.payload_size - 1).to_bytes(2, "big") + packet.ip[40:]
    return out


def tls_seed(suite: str) -> bytes:
    with tempfile.NamedTemporaryFile() as keys:
        net = Net()
        session = Tls(Path(keys.name), suite).over(net.connect(OUTSIDE), "a.example")
        session.send(wire.request("GET", "/", "d")).reply(wire.response()).send(b"GET / HTTP/1.1\r\n\r\n")
        pieces = [(not packet.from_client, packet.ip[40:]) for packet in net.packets if packet.payload_size]
        datagram = quic.initial([(0, quic.client_hello("a.example"))])
        framed = [bytes([kind]) + len(data).to_bytes(2, "big") + data for kind, data in [*pieces, (8, datagram)]]
        return keys.read() + b"\0" + b"".join(framed)


def main() -> None:
    nets = conversations()
    captures = [net.pcap() for net in nets] + [(ROOT / "pcaps/attack.pcap").read_bytes()]
    tunnelled = traffic.pcapng([(1, 0)], [(0, p.time, traffic.vxlan(wire.ethernet(p))) for p in nets[-1].packets])
    page = b'<a href="http://0x7f.1:80/a?b=c&amp;d">' + SECRET
    seeds = {
        "capture": [captures[-2], tunnelled, gzip.compress(tunnelled)],
        "session": [as_pieces(net, server << 2) for net in nets for server in range(4)],
        "cost": [as_costly_pieces(net) for net in nets + [make(Net(), 20_000) for make in costly.PATTERNS]],
        "decoders": [
            page + base64.b64encode(gzip.compress(page)),
            SECRET + SECRET.hex(" ").encode(),
            b"\0" + gzip.compress(page),
            b"\2" + brotli.compress(page),
            b"\3" + zstandard.compress(page),
        ],
        "tls": [tls_seed(suite) for suite in ("", "ECDHE+AESGCM", "ECDHE+CHACHA20")],
        "elf": [min(Path("/usr/lib").glob("*/libdl.so.2")).read_bytes(), b"\xf1\xff\xff\xff" + bytes(99)],
        "values": [b'{"a": "Ann Lee", "b": "ann@example.org", "c": 1,300.50, "d": "cGFzc3dvcmQx", "e": "ZFA04Y"}'],
        "json": [b'\x09{"a": [1, "b\\u00e9", {"c": "{\\"d\\": \\"e\\"}"}], \'f\': None} prose'],
        "pipeline": captures,
        "sigma": [(ROOT / "dashboards/sigma/cve-2026-2654.yml").read_bytes()],
    }
    for path in sorted(Path(__file__).parent.glob("seeds_*.py")):
        for target, inputs in importlib.import_module(path.stem).seeds().items():
            seeds[target] = seeds.get(target, []) + inputs
    for target, inputs in seeds.items():
        folder = Path(sys.argv[1], target)
        folder.mkdir(parents=True, exist_ok=True)
        for n, data in enumerate(inputs):
            (folder / f"seed-{n}").write_bytes(data)


main()
