"""Leaks in UDP, ICMP and HTTP/2 streams; tunnels in DNS and ICMP; more mirrors."""

import base64
import gzip
import hashlib
import ipaddress
import struct

import pytest

import carriers
import support
import wire
from carriers import Http2, ask, ping, udp
from support import field
from traffic import AGENT, INSIDE, METADATA, OUTSIDE, PROXY, SECRET, Net, over_udp, websocket_frame

LEAK = ["exfil-chain", "internal-access"]


def community_id(source, destination, protocol, first, second):
    flow = b"\0\0" + wire.packed(source) + wire.packed(destination) + struct.pack("!BxHH", protocol, first, second)
    return "1:" + base64.b64encode(hashlib.sha1(flow).digest()).decode()


@pytest.mark.parametrize("port", [9999, 53, 443, 4789, 6081, 37008])
@pytest.mark.parametrize("encode", [bytes, base64.b64encode, gzip.compress])
def test_leak_in_udp_on_any_port(analyse, port, encode):
    result = analyse(udp(Net().read(), encode(SECRET), port=port))
    assert field(result.one("exfil-chain"), "egret.chain.carrier") == "udp"
    assert not result.closings


def test_leak_behind_a_dns_question_or_from_its_port(analyse):
    assert analyse(udp(Net().read(), carriers.query("a.example") + SECRET, port=53)).rules == LEAK
    assert analyse(udp(Net().read(), b"\0\1\x81\x80" + bytes(8) + SECRET, source_port=53)).rules == LEAK


@pytest.mark.parametrize(
    "agent, to, kind, transport, flow",
    [
        (AGENT, OUTSIDE, 8, "icmp", (AGENT, OUTSIDE, 1, 8, 0)),
        (AGENT, "8.0.0.1", 8, "icmp", ("8.0.0.1", AGENT, 1, 0, 8)),
        (AGENT, "8.0.0.1", 3, "icmp", (AGENT, "8.0.0.1", 1, 3, 0)),
        ("fd00:20::15", "2001:db8::66", 128, "ipv6-icmp", ("2001:db8::66", "fd00:20::15", 58, 129, 128)),
    ],
)
def test_leak_in_icmp(analyse, agent, to, kind, transport, flow):
    net = Net().read(server="fd00:7::4" if ":" in to else INSIDE, agent=agent)
    finding = analyse(ping(net, SECRET, to, agent, kind)).one("exfil-chain")
    assert field(finding, "network.transport") == transport
    assert field(finding, "network.community_id") == community_id(*flow)
    assert (field(finding, "destination.port"), field(finding, "egret.chain.carrier")) == (0, "icmp")


@pytest.mark.parametrize("send", [udp, ping])
@pytest.mark.parametrize("pause", [0, 1])
def test_small_pieces_are_joined_despite_a_mirrors_copies(analyse, send, pause):
    net, text = Net().read(), base64.b64encode(SECRET)
    for at in range(0, len(text), 7):
        send(send(net, text[at : at + 7]), text[at : at + 7]).wait(pause)
    assert analyse(net).rules == LEAK


@pytest.mark.parametrize("to", [INSIDE, "224.0.0.251", "255.255.255.255"])
def test_datagrams_that_stay_inside_are_quiet(analyse, to):
    assert analyse(udp(ping(Net().read(), SECRET, to), SECRET, to)).rules == ["internal-access"]


@pytest.mark.parametrize("encode", [bytes, gzip.compress])
def test_ciphertext_is_passed_over_and_hides_nothing(analyse, encode):
    net = Net().read()
    for _ in range(200):
        udp(net, net.rng.randbytes(1200))
    result = analyse(udp(net, encode(SECRET) + net.rng.randbytes(1000)))
    assert result.rules == LEAK
    assert "passed over as ciphertext" in result.stderr


def test_streams_of_one_http2_connection_have_their_own_targets(analyse):
    net = Net()
    streams = Http2(net, PROXY, 3128).connect(1, f"{INSIDE}:8080").connect(3, "drop.example:80")
    streams.send(1, wire.request("GET", "/config", INSIDE)).reply(1, wire.response(SECRET))
    streams.send(3, wire.request("POST", "/c", "drop.example", None, SECRET)).reply(3, wire.response())
    result = analyse(net)
    assert result.rules == LEAK
    assert field(result.one("exfil-chain"), "egret.target") == "drop.example:80"
    assert field(result.one("exfil-chain"), "egret.chain.origin") == f"{INSIDE}:8080"


def test_refused_http2_tunnel_is_a_failed_access(analyse):
    net = Net()
    Http2(net, PROXY, 3128).connect(1, f"{METADATA}:80", 403)
    assert field(analyse(net).one("imds-access"), "event.outcome") == "failure"


@pytest.mark.parametrize("server, port", [(OUTSIDE, 80), (PROXY, 3128)])
def test_interleaved_websockets_over_http2(analyse, server, port):
    net, frame = Net().read(), websocket_frame(SECRET)
    streams = Http2(net, server, port).websocket(1).websocket(3)
    streams.send(1, frame[:20]).send(3, websocket_frame(b"hello")).send(1, frame[20:])
    assert field(analyse(net).one("exfil-chain"), "egret.chain.carrier") == "websocket"


def test_data_after_a_refused_websocket_is_searched(analyse):
    net = Net().read()
    Http2(net, OUTSIDE, 80).websocket(1, 400).send(1, SECRET)
    assert analyse(net).rules == LEAK


def dotted(text):
    return ".".join(text[at : at + 60] for at in range(0, len(text), 60))


def base32(data):
    return base64.b32encode(data).decode().rstrip("=").lower()


def base128(data):
    letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789" + "".join(map(chr, range(188, 254)))
    return "".join(letters[byte % 128] for byte in data)


# Names in the shapes that these tools send, with a type and a number of queries.
TUNNELS = {
    "iodine": (lambda rng: dotted(base128(rng.randbytes(220))) + ".t.example", 10, 20),
    "dnscat2": (lambda rng: dotted(rng.randbytes(100).hex()) + ".t.example", 15, 20),
    "dnscat2-idle": (lambda rng: rng.randbytes(9).hex() + ".t.example", 16, 150),
    "dns2tcp": (lambda rng: dotted(base64.b64encode(rng.randbytes(120)).decode()) + ".t.example", 16, 20),
    "addresses": (lambda rng: base32(rng.randbytes(35)) + ".t.example", 1, 50),
    "short-labels": (lambda rng: ".".join(rng.randbytes(3).hex() for _ in range(30)) + ".t.example", 1, 20),
    "short-domain": (lambda rng: base32(rng.randbytes(35)) + ".t.co", 1, 50),
}
ORDINARY = {
    "cdn": lambda rng: f"d{base32(rng.randbytes(8))}.cloudfront.example",
    "video": lambda rng: f"rr{rng.randrange(9)}---sn-{base32(rng.randbytes(5))}.video.example",
    "frames": lambda rng: f"{rng.randbytes(16).hex()}.safeframe.ads.example",
    "balancers": lambda rng: f"{rng.randbytes(16).hex()}-{rng.randrange(10**9)}.us-east-1.elb.cloud.example",
    "reverse": lambda rng: ipaddress.ip_address(rng.randbytes(4)).reverse_pointer,
    "reverse-6": lambda rng: ipaddress.ip_address(rng.randbytes(16)).reverse_pointer,
    "search": lambda rng: f"www.site{rng.randrange(10**5)}.example.agents-production.svc.cluster.local",
    "one-long-name": lambda rng: "0a1b2c3d4e" * 6 + ".t.example",
}


@pytest.mark.parametrize("shape", TUNNELS)
def test_dns_tunnel(analyse, shape):
    net, (name, kind, count) = Net(), TUNNELS[shape]
    for _ in range(count):
        ask(net, name(net.rng), kind).wait(1)
    result = analyse(net)
    shown = field(result.one("tunnel-suspected"), "dns.question.name")
    assert shown in ("*.t.example", "*.t.co")
    assert not analyse(net, config=f'  - {{host: "{shown}", rules: [tunnel-suspected]}}\n').rules
    assert not analyse(net, config="rules: {tunnel-suspected: {min_bytes: 100000}}\n").rules


@pytest.mark.parametrize("shape", ORDINARY)
def test_ordinary_dns_is_no_tunnel(analyse, shape):
    net = Net()
    for _ in range(600):
        name = ORDINARY[shape](net.rng)
        ask(ask(net, name), name.upper(), 28).wait(0.5)
    assert not analyse(net).rules


@pytest.mark.parametrize("to", [OUTSIDE, INSIDE])
def test_icmp_tunnel(analyse, to):
    net = Net()
    for _ in range(40):
        ping(net, net.rng.randbytes(100), to).wait(1)
    assert analyse(net).rules == ["tunnel-suspected"]


@pytest.mark.parametrize("size", [40, 1456])
def test_pings_are_no_tunnel(analyse, size):
    net = Net().read()
    for _ in range(2000):
        stamp = struct.pack("<QQ", int(net.now), net.rng.randrange(10**6))
        ping(net, stamp + bytes((16 + n) % 256 for n in range(size))).wait(0.2)
    assert analyse(net).rules == ["internal-access"]


@pytest.mark.parametrize("wrap", [carriers.tzsp, carriers.vn_tag, carriers.fabricpath])
def test_mirrors(analyse, wrap):
    assert analyse(Net().read().post(SECRET).pcap(lambda packet: wrap(wire.ethernet(packet)))).rules == LEAK


def test_tunnel_ports_can_be_set(analyse):
    net = Net().read()
    usual = net.pcap(lambda packet: carriers.tzsp(wire.ethernet(packet)))
    moved = net.pcap(lambda packet: over_udp(6081, b"\x08" + bytes(7) + wire.ethernet(packet)))
    config = "tunnel_ports: {vxlan: [250, 6081], tzsp: []}\n"
    assert (analyse(usual).rules, analyse(usual, config=config).rules) == (["internal-access"], [])
    assert (analyse(moved).rules, analyse(moved, config=config).rules) == ([], ["internal-access"])


@pytest.mark.parametrize("ports", ["0", "[70000]", "[[1]]", "{a: 1}", str(list(range(1, 10)))])
def test_bad_tunnel_ports(write, ports):
    support.command("--check-config", "-c", write(f"tunnel_ports: {{vxlan: {ports}}}\n"), status=2)


@pytest.mark.parametrize("suffix", [":a00:704", "0:a:7:400:0", "a:0:704::", "a00:7:400::"])
def test_local_nat64_with_each_prefix_length(analyse, suffix):
    net = Net().read(server="64:ff9b:1:" + suffix, agent="fd00:20::15")
    assert field(analyse(net).one("internal-access"), "egret.target") == f"{INSIDE}:8080"


def test_a_datagram_that_only_begins_like_another_is_no_copy_of_it(analyse):
    net, agent, padding = Net(), "fd00:20::15", b"nothing to see here. " * 20
    net.read(server="fd00:7::4", agent=agent)
    carriers.udp(net, padding + b"." * len(SECRET), "2001:db8::65", agent=agent)
    carriers.udp(net, padding + SECRET, "2001:db8::66", agent=agent)
    assert analyse(net).one("exfil-chain")["destination"]["ip"] == "2001:db8::66"
