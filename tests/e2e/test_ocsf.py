"""--format ocsf and redis.format."""

import json
import os
import re
import uuid

import pytest

import ocsf
import support
import wire
from traffic import INSIDE, SECRET, Net, vxlan
from wire import request

PCAPS = support.ROOT / "pcaps"


def in_both_forms(*args):
    forms = [json.loads(line) for line in support.command(*args, "--format", "ocsf").stdout.splitlines()]
    records = support.run(*args).records
    assert len(forms) == len(records) > 0
    for form, record in zip(forms, records):
        ocsf.check_says_the_same(form, record)
    return forms


@pytest.mark.parametrize(
    "args",
    [
        ["-r", support.INCIDENTS, "--sigma", support.ROOT / "dashboards/sigma"],
        ["-r", PCAPS / "day.pcap", "-r", PCAPS / "smolagents.pcap"],
        ["-r", PCAPS / "https.pcap", "--keylog", PCAPS / "https.keys"],
    ],
)
def test_the_samples_are_valid_and_say_all_that_ecs_does(args):
    in_both_forms(*args)


def test_repeats_dns_ipv6_and_a_tagged_mirror(write):
    net = Net().read().read().read().lookup(SECRET[39:63].hex() + ".drop.example")
    net.talk("fd00:7::4", 80, request("GET", "/", "a"), agent="fd00:20::1")

    def tagged(packet):
        frame = wire.ethernet(packet)
        return vxlan(frame[:12] + b"\x81\x00\x00\x2a" + frame[12:])

    forms = in_both_forms("-r", write(net.pcap(tagged)))
    assert [f["count"] for f in forms if "count" in f] == [2]
    assert any("query" in f["evidences"][0] for f in forms)
    assert {f["evidences"][0]["src_endpoint"]["vlan_uid"] for f in forms} == {"42"}


@pytest.mark.parametrize(
    "line", [b"PROPFIND /a HTTP/1.1", b"GET http://a?b=c HTTP/1.1", b'GET /"}\xff\xe2\x80\xa8\x1b?\\ HTTP/1.1']
)
def test_an_odd_request_is_still_valid(line, write):
    net = Net().talk(INSIDE, 80, line + b'\r\nHost: "\xc3\r\nUser-Agent: \x01"\r\n\r\n')
    assert "url" in in_both_forms("-r", write(net.pcap()))[0]["evidences"][0]["http_request"]


@pytest.mark.parametrize("printed", ["text", "json", "ocsf"])
@pytest.mark.parametrize("delivered", ["json", "ocsf"])
def test_each_output_has_its_own_format(printed, delivered, server, start, write):
    forms = {printed, delivered, "json"}
    alone = {form: support.command("-r", support.ATTACK, "--format", form).stdout for form in forms}
    config, port = write(f"redis: {{url: '{server.url}', format: {delivered}}}"), support.free_port()
    running = start("-r", support.ATTACK, "-c", config, "--format", printed, "--status", port)
    support.wait_for(lambda: server.stream() == alone[delivered].splitlines())
    support.wait_for(lambda: running.out.read_text() == alone[printed])
    assert json.loads(support.get(port, "/findings")[1])[::-1] == support.parse(alone["json"].splitlines())


def test_redis_takes_no_text(write):
    said = support.command("-c", write("redis: {format: text}"), "--check-config", status=2).stderr
    assert "json" in said and "ocsf" in said


def test_a_pod_and_its_process(node, start):
    uid = str(uuid.uuid4())
    flags = ["-i", "any", "--workloads", node.tree.path, "--processes", "--format", "ocsf", "--status", 9464]
    egret = start(*flags, prefix=node.host.prefix).said("watching")
    node.leak(uid, os.urandom(32).hex())
    (line,) = support.wait_for(lambda: re.findall(r'.*"uid":"exfil-chain".*\n', egret.out.read_text()))
    (record,) = json.loads(node.host.run("curl", "-s", "http://127.0.0.1:9464/findings?rule=exfil-chain").stdout)
    assert (record["orchestrator"]["resource"]["id"], record["process"]["name"]) == (uid, "curl")
    ocsf.check_says_the_same(json.loads(line), record)
