"""Sigma rules for tests, and the traffic that only they need."""

import json
import struct

import wire
from traffic import AGENT, RESOLVER

A, CNAME, NULL, MX, TXT = 1, 5, 10, 15, 16


def document(name, **parts):
    return json.dumps({"title": name, "id": name, **parts}, ensure_ascii=False) + "\n---\n"


def rule(detection, source="proxy", name="r"):
    detection = detection if "condition" in detection else {"s": detection, "condition": "s"}
    logsource = {"product": "zeek", "service": source[5:]} if source.startswith("zeek ") else {"category": source}
    return document(name, logsource=logsource, detection=detection)


def labels(name):
    return b"".join(bytes([len(part)]) + part.encode() for part in name.split(".")) + b"\0"


def strings(*parts):
    return b"".join(bytes([len(part)]) + part for part in parts)


def ask(net, name, kind=A, answers=(), code=0, flags=0x0100, agent=AGENT):
    """A query, and a reply with these (type, data) records; none if `answers` is None."""
    ident, port = net.rng.getrandbits(16), net.rng.randrange(32768, 61000)
    question = labels(name) + struct.pack("!HH", kind, 1)
    net.add(wire.udp_packet(agent, RESOLVER, port, 53, struct.pack("!6H", ident, flags, 1, 0, 0, 0) + question))
    if answers is not None:
        records = b"".join(struct.pack("!HHHIH", 0xC00C, kind, 1, 60, len(data)) + data for kind, data in answers)
        reply = struct.pack("!6H", ident, 0x8180 | code, 1, len(answers), 0, 0) + question + records
        net.add(wire.udp_packet(RESOLVER, agent, 53, port, reply), False)
    return net


def unanswered(net, server, port, agent=AGENT):
    wire.Tcp(net, agent, server, port).segment(True, wire.SYN)
    return net
