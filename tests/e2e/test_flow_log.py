"""--log flow: one record for each TCP connection."""

import random
import struct

import pytest

import support
import wire
from support import field
from test_nat import NODE, translated
from traffic import AGENT, INSIDE, OUTSIDE, RESOLVER, SECRET, Net
from wire import request, response

VOLUME = "source.bytes", "destination.bytes"
ASKED, ANSWER = request("POST", "/", "a.example", body=bytes(5000)), response(bytes(9000))


@pytest.fixture
def flows(analyse):
    return lambda net, *paths, args=(), **options: analyse(net, "--log", "flow", *args, **options).logged(*paths)


def test_a_record_has_the_volume_the_times_and_the_findings_community_id(analyse):
    net = Net()
    tcp = net.connect(INSIDE, 8080).send(ASKED)
    net.wait(3)
    tcp.reply(ANSWER).close()
    result = analyse(net, "--log", "flow")
    (record,) = [r for r in result.records if r["event"]["dataset"] == "egret.flow"]
    finding, sent = result.one("internal-access"), sum(p.from_client for p in net.packets)
    assert record["source"] == finding["source"] | {"bytes": len(ASKED), "packets": sent}
    received = len(net.packets) - sent
    assert record["destination"] == {"ip": INSIDE, "port": 8080, "bytes": len(ANSWER), "packets": received}
    assert record["network"] == finding["network"] | {"bytes": len(ASKED + ANSWER), "packets": len(net.packets)}
    assert record["event"]["duration"] == pytest.approx((net.packets[-1].time - net.packets[0].time) * 1e9, abs=2000)
    assert record["@timestamp"] == record["event"]["start"] < record["event"]["end"]
    assert (record["event"]["outcome"], record["egret"]) == ("success", {"frame": 1, "ending": "fin"})


@pytest.mark.parametrize("seed", range(8))
def test_bytes_count_once_though_the_mirror_repeats_swaps_and_loses_segments(seed, flows):
    net, rng = Net().talk(OUTSIDE, 80, ASKED, ANSWER), random.Random(seed)
    data = [i for i, p in enumerate(net.packets) if len(p.ip) > 40]
    swapped = rng.choice(data[:3])
    net.packets[swapped].ip, net.packets[swapped + 1].ip = net.packets[swapped + 1].ip, net.packets[swapped].ip
    del net.packets[rng.choice(data[4:])]
    net.packets = [p for p in net.packets[3 * (seed % 2) :] for _ in range(rng.choice([1, 2]))]
    assert flows(net, *VOLUME, "egret.midstream") == [(len(ASKED), len(ANSWER), True if seed % 2 else None)]


@pytest.mark.parametrize(
    "port, asked, answer, label",
    [
        (7000, b"*3\r\n$3\r\nSET\r\n$1\r\na\r\n$1\r\nb\r\n", b"+OK\r\n", "redis"),
        (2222, b"SSH-2.0-OpenSSH_9.2p1\r\n", b"SSH-2.0-OpenSSH_9.2p1\r\n", "ssh"),
        (5432, struct.pack("!II", 8, 80877103), b"N", "postgresql"),
        (11211, b"set a-key 0 0 1\r\nb\r\n", b"STORED\r\n", "memcached"),
        (1883, b"\x10\x0d\x00\x04MQTT\x04\x02\x00\x3c\x00\x01a", b"\x20\x02\x00\x00", "mqtt"),
        (53, b"\x00\x13\x00\x01\x01\x00\x00\x01" + bytes(6) + b"\x01a\x00\x00\x01\x00\x01", b"", "dns"),
        (6379, random.Random(1).randbytes(300), random.Random(2).randbytes(300), None),
    ],
)
def test_the_label_comes_from_the_bytes_also_between_hosts_that_are_no_agents(port, asked, answer, label, flows):
    net = Net().talk(RESOLVER, port, asked, answer, agent="10.9.9.9")
    assert flows(net, "network.protocol", *VOLUME) == [(label, len(asked), len(answer))]


def test_tls_has_its_name_and_the_bytes_that_are_not_looked_at(flows):
    net = Net()
    tcp = net.connect(OUTSIDE, 443, agent="10.9.9.9")
    wire.tls_session(tcp, "a.example", 3000, 50000, big_hello=True)
    tcp.close()
    sizes = [sum(len(p.ip) - 40 for p in net.packets if p.from_client == side) for side in (True, False)]
    assert flows(net, "network.protocol", "destination.domain", *VOLUME) == [("tls", "a.example", *sizes)]


def test_each_way_to_end(flows):
    net = Net()
    refused, unanswered = wire.Tcp(net, AGENT, INSIDE, 1), wire.Tcp(net, AGENT, INSIDE, 2)
    refused.segment(True, wire.SYN)
    refused.segment(False, wire.RST | wire.ACK)
    unanswered.segment(True, wire.SYN)
    net.connect(INSIDE, 3).send(b"hello").segment(True, wire.RST)
    net.connect(INSIDE, 4).send(b"hello")
    assert sorted(flows(net, "destination.port", "event.outcome", "egret.ending", "source.bytes")) == [
        (1, "failure", "reset", 0),
        (2, "failure", "none", 0),
        (3, "success", "reset", 5),
        (4, "success", "none", 5),
    ]


def test_a_port_that_is_used_again_gives_two_records(flows):
    net = Net().talk(OUTSIDE, 80, b"one", b"", client_port=40000).talk(OUTSIDE, 80, b"three", b"", client_port=40000)
    assert flows(net, "source.bytes") == [(3,), (5,)]


@pytest.mark.parametrize("threads", [1, 4])
def test_a_connection_is_logged_once_through_nat_and_between_agents(threads, flows):
    net = translated(Net().post(SECRET), AGENT, NODE).talk("10.20.0.16", 80, ASKED, agent="10.20.0.17")
    found = flows(net, "source.ip", "destination.ip", args=["--threads", threads])
    assert sorted(found) == [(AGENT, OUTSIDE), ("10.20.0.17", "10.20.0.16")]


def test_a_full_table_loses_no_record(flows):
    net = Net()
    for port in range(1000, 1100):
        net.connect(OUTSIDE, port).send(b"hello")
    found = flows(net, "destination.port", config="limits: {flows: 16}")
    assert sorted(found) == [(port,) for port in range(1000, 1100)]


def test_logging_changes_no_finding_and_counts_what_the_summary_does():
    plain, logged = (support.run("-r", support.INCIDENTS, *more) for more in ([], ["--log", "flow", "--threads", 3]))
    assert sorted(map(str, plain.findings)) == sorted(map(str, logged.findings))
    assert f" {sum(field(r, 'event.dataset') == 'egret.flow' for r in logged.records)} flows" in plain.stderr


def test_as_text(write):
    capture = write(Net().talk(OUTSIDE, 80, ASKED, ANSWER, client_port=40000).pcap())
    text = support.command("-r", capture, "--log", "flow", "--format", "text").stdout
    assert f" flow {AGENT}:40000 > {OUTSIDE}:80 http sent {len(ASKED)} received {len(ANSWER)} in 0.0" in text
