"""Seeds with datagrams, tunnels, mirrors, and connections inside HTTP/2."""

import gzip
from typing import Callable
from typing import Any

import carriers
import wire
from traffic import OUTSIDE, PROXY, SECRET, Net, websocket_frame


def as_pieces(net: Any, options: int) -> bytes:
    out = bytes([options])
    for packet in net.packets:
        payload = packet.ip[40:] if packet.payload_size else b""
        for at in range(0, len(payload), 256):
            piece = payload[at : at + 256]
            out += bytes([not packet.from_client, len(piece) - 1]) + piece
    return out


def seeds() -> dict[str, list[bytes]]:
    datagrams, tunnels, connect, socket = Net().read(), Net(), Net(), Net()
    carriers.ping(carriers.udp(datagrams, gzip.compress(SECRET)), SECRET)
    carriers.ping(datagrams, SECRET, "2001:db8::66", "fd00:20::15")
    for at in range(0, len(SECRET), 8):
        carriers.udp(datagrams, SECRET[at : at + 8], port=53)
    for _ in range(12):
        carriers.ask(tunnels, ".".join(tunnels.rng.randbytes(30).hex() for _ in range(3)) + ".t.example", 16)
        carriers.ping(tunnels, tunnels.rng.randbytes(240))
    streams = carriers.Http2(connect, PROXY, 3128).connect(1, "10.0.7.4:80").connect(3, "a.example:80", 403)
    streams.send(1, wire.request("GET", "/", "d")).reply(1, wire.response(SECRET)).send(3, SECRET)
    carriers.Http2(socket, OUTSIDE, 80).websocket(1).send(1, websocket_frame(SECRET))
    wraps: list[Callable[[bytes], bytes]] = [carriers.tzsp, carriers.vn_tag, carriers.fabricpath]
    mirrors = [datagrams.pcap(lambda packet: wrap(wire.ethernet(packet))) for wrap in wraps]
    return {
        "pipeline": [net.pcap() for net in (datagrams, tunnels, connect, socket)] + mirrors,
        "session": [as_pieces(net, server << 2) for net in (connect, socket) for server in range(4)],
    }
