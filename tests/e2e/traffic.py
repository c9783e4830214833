"""Conversations for tests. Nothing here opens a socket."""

import io
import random
import struct

import hpack

import wire
from wire import Tcp, Timeline, request, response

AGENT, INSIDE, WIKI, OUTSIDE = "10.20.0.15", "10.0.7.4", "10.0.5.10", "203.0.113.66"
METADATA, RESOLVER, PROXY = "169.254.169.254", "10.0.0.2", "10.0.0.8"
SECRET = b'{"service": "billing", "db_password": "q8ZrT3vXw1LpK9sNf4HdY7cB", "region": "north"}'
HTTP2_PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"


class Net(Timeline):
    def __init__(self, seed=1):
        super().__init__(random.Random(seed))

    def connect(self, server, port=80, agent=AGENT, **options):
        return Tcp(self, agent, server, port, **options).open()

    def talk(self, server, port, asked, answer=response(), **options):
        self.connect(server, port, **options).send(asked).reply(answer).close()
        return self

    def read(self, body=SECRET, server=INSIDE, port=8080, path="/config", headers=None, **options):
        return self.talk(server, port, request("GET", path, server), response(body, headers), **options)

    def wiki(self, body, **options):
        return self.read(body, WIKI, **options)

    def get(self, target, host="drop.example", headers=None, **options):
        return self.talk(OUTSIDE, 80, request("GET", target, host, headers), **options)

    def post(self, body, headers=None, **options):
        return self.talk(OUTSIDE, 80, request("POST", "/c", "drop.example", headers, body), **options)

    def lookup(self, name, answer=None, agent=AGENT):
        wire.dns_lookup(self, agent, RESOLVER, name, answer)
        return self

    def tls(self, name, size):
        tcp = self.connect(OUTSIDE, 443)
        wire.tls_session(tcp, name, size, 100)
        tcp.close()
        return self

    def wait(self, seconds):
        self.now += seconds
        return self

    def pcap(self, frame=wire.ethernet, link=1):
        return pcap(((p.time, frame(p)) for p in self.packets), link)


def pcap(frames, link=1, **options):
    out = io.BytesIO()
    wire.write_pcap(out, frames, link, **options)
    return out.getvalue()


def pcapng(interfaces, frames, order="<"):
    def block(kind, body):
        body += bytes(-len(body) % 4)
        size = struct.pack(order + "I", len(body) + 12)
        return struct.pack(order + "I", kind) + size + body + size

    out = block(0x0A0D0D0A, struct.pack(order + "IHHq", 0x1A2B3C4D, 1, 0, -1))
    for link, snap in interfaces:
        out += block(1, struct.pack(order + "HHIHHB3x", link, 0, snap, 9, 1, 9))
    for index, time, data in frames:
        high, low = divmod(round(time * 1e6) * 1000, 1 << 32)
        out += block(6, struct.pack(order + "5I", index, high, low, len(data), len(data)) + data)
    return out


def over_ip(protocol, body):
    return wire.macs(True) + b"\x08\x00" + wire.ip_packet("192.0.2.1", "192.0.2.2", protocol, body)


def over_udp(port, body):
    return over_ip(17, struct.pack("!HHHH", 50000, port, 8 + len(body), 0) + body)


def vxlan(frame, vni=7):
    return over_udp(4789, struct.pack("!II", 0x08000000, vni << 8) + frame)


def websocket_frame(data, first=0x82, mask=b"\x37\xfa\x21\x3d"):
    size = bytes([0x80 | len(data)]) if len(data) < 126 else struct.pack("!BH", 0xFE, len(data))
    return bytes([first]) + size + mask + bytes(b ^ mask[i % 4] for i, b in enumerate(data))


def open_websocket(net):
    upgrade = {"Connection": "Upgrade", "Upgrade": "websocket"}
    accepted = b"HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\n\r\n"
    return net.connect(OUTSIDE).send(request("GET", "/ws", "drop.example", upgrade)).reply(accepted)


def http2_frame(kind, flags, stream, payload=b""):
    return len(payload).to_bytes(3, "big") + struct.pack("!BBI", kind, flags, stream) + payload


def http2_post(body, path="/c"):
    block = hpack.Encoder().encode([(":method", "POST"), (":path", path), (":authority", "drop.example")])
    head = http2_frame(1, 0, 1, block[:3]) + http2_frame(9, 4, 1, block[3:])
    return HTTP2_PREFACE + http2_frame(4, 0, 0) + head + http2_frame(0, 9, 1, b"\x02" + body + b"\0\0")


def secrets_block(text):
    body = struct.pack("<II", 0x544C534B, len(text)) + text + bytes(-len(text) % 4)
    size = struct.pack("<I", len(body) + 12)
    return struct.pack("<I", 10) + size + body + size
