"""Users who may do only part of what egret asks, and a Redis that is full."""

import json
import subprocess

import pytest
import yaml

from servers import BOTH, Fed, refusals
from support import ATTACK, free_port, get, run, wait_for

either_way = pytest.mark.parametrize("exactly_once", [True, False])


def user(node, rules):
    node.do("ACL", "SETUSER", "egret", "on", ">hunter2", *rules.split())
    return node.url.replace("//", "//egret:hunter2@")


@either_way
@pytest.mark.parametrize("kind", BOTH)
@pytest.mark.parametrize(
    "rules, denied",
    [
        ("~* +@all", "channel egret:findings"),  # as Redis 7 makes a new user
        ("~egret:findings* &* +@all", "list egret:list"),
        ("~* &* +@all -ltrim", "list egret:list"),
        ("~egret:list* &* +@all -ping", "stream egret:findings"),
    ],
)
def test_what_is_allowed_gets_each_finding_once(rules, denied, kind, exactly_once, servers, write):
    node = servers.redis(kind=kind)
    config = write(json.dumps({"redis": {"list": "egret:list", "exactly_once": exactly_once}}))
    result = run("-r", ATTACK, "-c", config, "--redis", user(node, rules))
    lines = result.stdout.splitlines()
    assert (node.stream(), node.list()) == ([] if "stream" in denied else lines, [] if "list" in denied else lines)
    assert ("cmdstat_publish:calls=4," in node.do("INFO", "commandstats")) == ("channel" not in denied)
    assert result.stderr.count(f"may not write to the {denied},") == 1 and "or the channel: 4" in result.stderr


@either_way
def test_a_denial_shows_until_it_is_lifted(exactly_once, servers, start, write):
    node = servers.redis()
    fed = Fed(start, write, {"redis": {"url": user(node, "~* +@all"), "exactly_once": exactly_once}})
    assert "the channel egret:findings" in fed.feed(3).delivered()["warning"]
    assert "egret_redis_partial_total 3\n" in get(fed.port, "/metrics")[1] and get(fed.port, "/healthz")[0] == 200
    user(node, "&*")
    status = fed.feed(2).delivered()
    assert "warning" not in status and status["partial"] == 3 and node.stream() == fed.lines()
    assert "cmdstat_publish:calls=2," in node.do("INFO", "commandstats")


@either_way
def test_the_channel_alone_is_not_enough(exactly_once, servers, start, write):
    node = servers.redis()
    fed = Fed(start, write, {"redis": {"url": user(node, "&* +@all"), "exactly_once": exactly_once}}).feed(3)
    fed.egret.said("may not write to the stream egret:findings;")
    assert "cmdstat_publish" not in node.do("INFO", "commandstats")
    user(node, "~*")
    assert fed.delivered()["partial"] == 0 and node.stream() == fed.lines()


def test_without_scripts_trouble_with_the_list_does_not_flood_the_stream(servers, start, write):
    node = servers.redis()
    node.do("SET", "egret:list", "x")
    fed = Fed(start, write, {"redis": {"url": node.url, "list": "egret:list", "exactly_once": False}}).feed(5)
    wait_for(lambda: fed.status()["failures"] >= 3)
    node.do("DEL", "egret:list")
    fed.delivered()
    assert node.stream() == node.list() == fed.lines()


def test_the_documented_acl_has_nothing_to_spare(servers, start, write):
    node = servers.redis()
    node.add_documented_user()
    (rules,) = [line.split() for line in node.do("ACL", "LIST") if line.startswith("user egret")]
    args = "-r", ATTACK, "-c", write("redis: {list: 'egret:list'}"), "--redis", user(node, "") + "/1"
    assert "NOPERM" not in run(*args).stderr and node.do("ACL", "LOG") == []
    granted = [rule[1:] for rule in rules if rule[0] == "+" and rule not in ("+ping", "+asking", "+cluster|slots")]
    assert len(granted) == 9
    for name in granted:
        user(node, f"-{name}")
        start(*args).said("NOPERM").stop()
        user(node, f"+{name}")


def test_the_advice_for_a_full_redis_frees_it(servers, start, write):
    node = servers.redis()
    run("-r", write(refusals(1000).pcap()), "--redis", node.url)
    used = int(node.do("INFO", "memory").split("used_memory:")[1].split()[0])
    node.do("CONFIG", "SET", "maxmemory", used - 300_000)
    fed = Fed(start, write, {"redis": {"url": node.url, "stream_length": 10}}).feed(3)
    fed.egret.said("free some with XTRIM")
    wait_for(lambda: fed.status()["failures"] >= 3)
    assert node.do("XLEN", "egret:findings") == 1000  # a lower length frees nothing
    node.do("XTRIM", "egret:findings", "MAXLEN", 10)
    fed.delivered()
    assert node.stream()[-3:] == fed.lines()


def test_a_new_password_in_the_file_is_used(servers, start, write):
    node, password = servers.redis(), write("first\n")
    node.do("ACL", "SETUSER", "egret", "on", ">first", "~*", "&*", "+@all")
    url = node.url.replace("//", "//egret:@")
    fed = Fed(start, write, {"redis": {"url": url, "password_file": str(password)}}).feed(2)
    fed.delivered()
    password.write_text("second\n")
    node.do("ACL", "SETUSER", "egret", "resetpass", ">second")
    node.do("CLIENT", "KILL", "USER", "egret")
    fed.feed(2).delivered()
    assert node.stream() == fed.lines()


def test_findings_pass_through_twemproxy(server, write):
    port = free_port()
    pool = {"listen": f"127.0.0.1:{port}", "redis": True, "servers": [f"127.0.0.1:{server.port}:1"]}
    command = ["/usr/sbin/nutcracker", "-c", write(yaml.dump({"pool": pool})), "-a", "127.0.0.1"]
    with subprocess.Popen([*command, "-s", str(free_port())], stderr=subprocess.DEVNULL) as proxy:
        try:
            lines = run("-r", ATTACK, "--redis", f"redis://127.0.0.1:{port}").stdout.splitlines()
        finally:
            proxy.kill()
    assert lines and server.stream() == lines
