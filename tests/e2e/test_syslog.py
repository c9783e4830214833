"""Syslog over UDP, TCP and TLS, as rsyslog understands it."""

import json
import os
import signal
import subprocess

import pytest

from servers import Certificate, Fed, Rsyslog
from support import ATTACK, command, get, parse, run, wait_for
from traffic import INSIDE, Net

SCHEMES = ["udp", "tcp", "tls"]
SEVERITIES = {"low": "notice", "medium": "warning", "high": "err", "critical": "crit"}


def keys_for(servers, rsyslog, **keys):
    return {"syslog": {"url": rsyslog.url, **(servers.trust if rsyslog.scheme == "tls" else {}), **keys}}


@pytest.mark.parametrize("scheme", SCHEMES)
def test_each_finding_is_one_record_with_its_json(scheme, servers, write):
    rsyslog = Rsyslog(servers, scheme)
    config = write(json.dumps(keys_for(servers, rsyslog)))
    result = run("-r", ATTACK, "-c", config, "--name", "east", "--log", "http")
    lines = [line for line in result.stdout.splitlines() if '"alert"' in line]
    assert len(lines) == 4 and f"4 findings delivered to {rsyslog.url}" in result.stderr
    assert rsyslog.records(4) == [
        {
            "syslogfacility-text": "local0",
            "syslogseverity-text": SEVERITIES[json.loads(line)["egret"]["level"]],
            "protocol-version": "1",
            "hostname": "east",
            "app-name": "egret",
            "msgid": "finding",
            "msg": line,
        }
        for line in lines
    ]


def test_redis_and_syslog_each_have_their_format(servers, server, write):
    rsyslog = Rsyslog(servers, "tcp")
    config = write("syslog: {format: ocsf, facility: authpriv}")
    result = run("-r", ATTACK, "-c", config, "--syslog", rsyslog.url, "--redis", server.url)
    assert server.stream() == result.stdout.splitlines()
    assert rsyslog.messages(4) == command("-r", ATTACK, "--format", "ocsf").stdout.splitlines()
    assert {record["syslogfacility-text"] for record in rsyslog.records(4)} == {"authpriv"}


def forging():
    """Requests whose text would pass for records of their own."""
    net, forged = Net(), "<10>1 - forged forged - - - x"
    for number, breaker in enumerate(["%0a", "%0d%0a", "\x0b\x0c", "\x00", "\x85\u2028", '"\\']):
        agent = f"{breaker}{len(forged)} {forged} " * 12
        head = f"GET /{forged.replace(chr(32), breaker) * 4} HTTP/1.1\r\nHost: a\r\nUser-Agent: {agent}\r\n\r\n"
        net.talk(INSIDE, 8000 + number, head.encode(), b"HTTP/1.1 204 No Content\r\n\r\n")
    return net


@pytest.mark.parametrize("kind", ["finding", "shortened", "truncated"])
@pytest.mark.parametrize("scheme, framing", [("udp", "length"), ("tcp", "length"), ("tcp", "newline")])
def test_no_text_starts_a_record_or_outgrows_one(scheme, framing, kind, servers, write):
    rsyslog, args = Rsyslog(servers, scheme), ("-r", write(forging().pcap()), "--name", "a b\n<1>é")
    whole = run(*args)
    limit = {"finding": 8000, "shortened": max(map(len, whole.stdout.encode().splitlines())), "truncated": 480}[kind]
    said = run(*args, "-c", write(json.dumps(keys_for(servers, rsyslog, framing=framing, message_bytes=limit)))).stderr
    records = rsyslog.records(6)
    assert "forged" in whole.stdout and len(whole.records) == 6
    assert [(r["hostname"], r["app-name"]) for r in records] == [("a_b_<1>__", "egret")] * 6
    assert {r["msgid"] for r in records} | {"finding"} == {kind, "finding"}
    assert all(len(r["msg"].encode()) < limit - 50 for r in records)
    assert ("shortened to syslog.message_bytes" in said) == (kind != "finding")
    if kind != "truncated":
        assert [f["event"] for f in parse(r["msg"] for r in records)] == [f["event"] for f in whole.records]


@pytest.mark.parametrize("scheme", SCHEMES)
def test_findings_wait_for_a_server_that_is_away_and_that_shows(scheme, servers, start, write):
    rsyslog = Rsyslog(servers, scheme)
    fed = Fed(start, write, keys_for(servers, rsyslog) | {"status": {"max_stuck_seconds": 1}})
    fed.feed(20).delivered("syslog")
    rsyslog.records(20)
    rsyslog.kill(signal.SIGTERM)
    fed.feed(30).egret.said("refused")
    wait_for(lambda: "30 findings are stuck on their way to syslog" in get(fed.port, "/healthz")[1])
    metrics = get(fed.port, "/metrics")[1]
    assert "egret_syslog_connected 0\n" in metrics and "egret_syslog_waiting_findings 30\n" in metrics
    rsyslog.start()
    assert fed.delivered("syslog")["connected"] and get(fed.port, "/healthz")[0] == 200
    assert rsyslog.messages(50) == fed.lines()


@pytest.mark.parametrize("scheme", ["tcp", "tls"])
def test_a_frozen_server_loses_and_doubles_nothing(scheme, servers, start, write):
    rsyslog = Rsyslog(servers, scheme)
    fed = Fed(start, write, keys_for(servers, rsyslog, timeout_seconds=1), most=3000)
    fed.feed(1).delivered("syslog")
    rsyslog.process.send_signal(signal.SIGSTOP)
    fed.feed(2999).egret.said("no answer in time")
    wait_for(lambda: fed.status("syslog")["failures"] >= 2)
    rsyslog.process.send_signal(signal.SIGCONT)
    fed.delivered("syslog")
    assert sorted(rsyslog.messages(3000)) == sorted(fed.lines())


def test_a_server_that_dies_with_findings_unread_is_reported(servers, start, write):
    rsyslog = Rsyslog(servers, "tcp")
    fed = Fed(start, write, keys_for(servers, rsyslog))
    fed.feed(1).delivered("syslog")
    rsyslog.process.send_signal(signal.SIGSTOP)
    os.waitpid(rsyslog.process.pid, os.WUNTRACED)
    fed.feed(1).delivered("syslog")
    rsyslog.kill()
    fed.feed(1).egret.said("may not have read the latest findings")


def test_a_dead_server_is_exit_3_spares_redis_and_its_spool_drains_later(servers, server, write, tmp_path):
    rsyslog = Rsyslog(servers, "tcp")
    rsyslog.kill()
    config = write(json.dumps(keys_for(servers, rsyslog, drain_seconds=0, spool="waiting")))
    result = run("-r", ATTACK, "-c", config, "--redis", server.url, status=3)
    assert f"4 findings are undelivered; they are in the spool {tmp_path}/waiting" in result.stderr
    rsyslog.start()
    run("-r", write(Net().pcap()), "-c", write(json.dumps(keys_for(servers, rsyslog, spool="waiting"))))
    assert rsyslog.messages(4) == server.stream() == result.stdout.splitlines()
    assert [r["syslogseverity-text"] for r in rsyslog.records(4)] == [
        SEVERITIES[f["egret"]["level"]] for f in result.records
    ]


def test_certificates_are_checked_both_ways(servers, start, write, tmp_path):
    rsyslog = Rsyslog(servers, "tls", permitted="egret.example")

    def arguments(**keys):
        return "-r", ATTACK, "-c", write(json.dumps(keys_for(servers, rsyslog, **keys)))

    for keys, cause in [
        ({"server_name": "other.example"}, "not for the name other.example"),
        ({"ca_file": str(Certificate(tmp_path, "other").file)}, "put its authority in syslog.ca_file"),
        ({}, "syslog.cert_file"),
        (Certificate(tmp_path, "stranger").keys(), "syslog.cert_file"),
    ]:
        assert "0 findings delivered" in start(*arguments(**keys)).said(cause).stop().stderr
    result = run(*arguments(**servers.certificate("egret", hosts=["egret.example"]).keys()))
    assert rsyslog.messages(4) == result.stdout.splitlines()


@pytest.mark.parametrize("scheme", ["udp", "tcp"])
def test_a_live_sensor_passes_over_its_own_messages(scheme, hosts, servers, start):
    host = hosts.add()
    rsyslog = Rsyslog(servers, scheme, prefix=host.prefix, port=443)  # where egret looks at UDP too
    egret = start("-i", "lo", "--syslog", rsyslog.url, prefix=host.prefix).said("watching")
    subprocess.run([*host.prefix, "curl", "-s", "--noproxy", "*", "http://127.0.0.1:9"])
    rsyslog.records(1)
    result = egret.stop()
    assert [f["destination"]["port"] for f in result.findings] == [9] and "egret's own" in result.stderr


@pytest.mark.parametrize(
    "config, cause",
    [
        ("syslog: {url: 'siem.example:514'}", "write udp://, tcp:// or tls://"),
        ("syslog: {url: 'tcp://localhost:0'}", "write udp://, tcp:// or tls://"),
        ("syslog: {facility: local8}", "is not one of"),
        ("syslog: {spool: x}", "give --syslog too"),
        ("{syslog: {url: 'tcp://localhost', spool: x}, redis: {url: 'unix:///x', spool: x}}", "cannot share a spool"),
    ],
)
def test_bad_settings(config, cause, write):
    assert cause in command("-c", write(config), "--check-config", status=2).stderr
