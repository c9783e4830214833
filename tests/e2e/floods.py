"""Traffic that tries to exhaust egret. Each gives packets; `scale` 1 is the full size."""

import struct
import zlib

import wire
from traffic import AGENT, INSIDE, OUTSIDE, SECRET, Net, http2_frame, HTTP2_PREFACE
from wire import ACK, SYN, request, response


def half_open(net, scale):
    wire.Tcp(net, AGENT, OUTSIDE, 80).segment(True, SYN)
    ip = net.packets.pop().ip
    for n in range(int(1_000_000 * scale)):
        yield ip[:16] + struct.pack("!IH", 0xCB000000 + (n >> 14), 1024 + n % 16384) + ip[22:]


def fragments(net, scale):
    for n in range(int(1_000_000 * scale)):
        yield wire.ip_packet(AGENT, f"203.0.113.{n >> 16}", 6, bytes(64), n, 0x2000 | 8000)


def drained(net):
    packets, net.packets = net.packets, []
    return (packet.ip for packet in packets)


def endless_header(net, scale):
    tcp = net.connect(OUTSIDE, mss=60000).send(b"GET / HTTP/1.1\r\nX: ")
    for _ in range(int(10_000 * scale)):
        yield from drained(tcp.send(b"z" * 60000).line)


def bomb(net, scale):
    deflater = zlib.compressobj(9, wbits=31)
    first, block = (deflater.compress(bytes(10**7)) + deflater.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    body, headers = first + block * int(1000 * scale), {"Content-Encoding": "gzip"}
    net.talk(INSIDE, 81, request("GET", "/", INSIDE), response(body, headers), mss=60000).post(body, headers, mss=60000)
    return drained(net)


def reversed_bytes(net, scale):
    tcp = net.connect(OUTSIDE)
    tcp.segment(True, ACK, b"x")
    ip = net.packets.pop().ip
    yield from drained(net)
    for n in range(int(1_000_000 * scale), 0, -1):
        yield ip[:24] + struct.pack("!I", (tcp.seq[True] + n) % 2**32) + ip[28:]


def unfinished_uploads(net, scale):
    for _ in range(int(20_000 * scale)):
        net.connect(OUTSIDE, mss=60000).send(request("POST", "/", "d", {}, b" " * 30000)[:-1])
        yield from drained(net)


def unfinished_gzip_reads(net, scale):
    packed = zlib.compress(b"status=ok node=17 load=0.00\n" * 37000, wbits=31)
    for _ in range(int(600 * scale)):
        tcp = net.connect("10.0.7.5").send(request("GET", "/", "d"))
        yield from drained(tcp.reply(response(packed, {"Content-Encoding": "gzip"})[:-1]).line)


def http2_streams(net, scale):
    tcp = net.connect(OUTSIDE).send(HTTP2_PREFACE)
    for n in range(int(200_000 * scale)):
        yield from drained(tcp.send(http2_frame(1, 4, 2 * n + 1, b"\x83\x84")).line)


# Each with the words in which the summary owns up to it.
FLOODS = {
    half_open: "connections closed early at",
    fragments: "limits.fragment_bytes",
    endless_header: "limits.header_bytes",
    bomb: "limits.body_bytes",
    reversed_bytes: "limits.flow_reassembly_bytes",
    unfinished_uploads: "limits.reassembly_bytes",
    unfinished_gzip_reads: "allowance of work",
    http2_streams: "limits.http2_streams",
}


def write_flood_then_leak(flood, scale, path):
    """The flood comes within ten seconds, so that timeouts do not help."""

    def frames():
        net = Net()
        for n, ip in enumerate(flood(net, scale)):
            yield wire.EPOCH + n * 1e-5 / max(scale, 1), ip
        net.now = wire.EPOCH + 12
        yield from ((p.time, p.ip) for p in net.read().post(SECRET).packets)

    with open(path, "wb") as out:
        wire.write_pcap(out, frames(), 101)
