"""Datagrams, mirrors and HTTP/2 streams for tests. Nothing here opens a socket."""

import struct

import hpack

import wire
from traffic import AGENT, HTTP2_PREFACE, OUTSIDE, RESOLVER, http2_frame, over_udp


def udp(net, payload, to=OUTSIDE, port=9999, agent=AGENT, source_port=40000):
    net.add(wire.udp_packet(agent, to, source_port, port, payload))
    return net


def ping(net, payload, to=OUTSIDE, agent=AGENT, kind=None):
    protocol, request = (58, 128) if ":" in to else (1, 8)
    header = struct.pack("!BBHHH", request if kind is None else kind, 0, 0, 7, len(net.packets) % 65536)
    net.add(wire.ip_packet(agent, to, protocol, header + payload))
    return net


def query(name, kind=1):
    labels = b"".join(bytes([len(label)]) + label for label in name.encode("latin-1").split(b"."))
    return struct.pack("!6H", 1, 0x0100, 1, 0, 0, 0) + labels + struct.pack("!BHH", 0, kind, 1)


def ask(net, name, kind=1):
    return udp(net, query(name, kind), RESOLVER, 53)


def tzsp(frame, port=37008):
    return over_udp(port, b"\1\0\0\1" + b"\0" + b"\x28\4\0\0\0\1" + b"\1" + frame)


def vn_tag(frame):
    return frame[:12] + b"\x89\x26\0\0\0\x21" + frame[12:]


def fabricpath(frame):
    return frame[:12] + b"\x89\x03\x00\x60" + frame


class Http2:
    def __init__(self, net, server, port):
        self.tcp = net.connect(server, port).send(HTTP2_PREFACE + http2_frame(4, 0, 0)).reply(http2_frame(4, 0, 0))
        self.asking, self.answering = hpack.Encoder(), hpack.Encoder()

    def connect(self, stream, authority, status=200, more=()):
        head = [(":method", "CONNECT"), (":authority", authority), *more]
        self.tcp.send(http2_frame(1, 4, stream, self.asking.encode(head)))
        self.tcp.reply(http2_frame(1, 4, stream, self.answering.encode([(":status", str(status))])))
        return self

    def websocket(self, stream, status=200):
        return self.connect(stream, "drop.example", status, [(":protocol", "websocket"), (":path", "/ws")])

    def send(self, stream, data):
        self.tcp.send(http2_frame(0, 0, stream, data))
        return self

    def reply(self, stream, data):
        self.tcp.reply(http2_frame(0, 0, stream, data))
        return self
