"""Sentinel and Cluster: each finding once and in order, wherever the keys go."""

import json
import signal

import pytest

from servers import BOTH, Fed, holds
from support import ATTACK, command, run, wait_for

either_kind = pytest.mark.parametrize("kind", BOTH)


def through(sentinel, **keys):
    return {"redis": {"url": sentinel.url, "sentinel": {"master": "main"}, "list": "egret:list", **keys}}


def cut_off(replica, primary):
    """The replica stops hearing from its primary, which goes on confirming writes."""
    holds(lambda: replica.has_caught_up_with(primary))
    replica.do("CONFIG", "SET", "masterauth", "wrong")
    replica.do("CLIENT", "KILL", "TYPE", "master")


@either_kind
def test_sentinels_replace_a_dead_primary_that_had_more_than_its_replica(kind, servers, start, write):
    primary, replica, sentinels = servers.sentinels(kind=kind)
    fed = Fed(start, write, through(sentinels[0]))
    fed.feed(300).delivered()
    cut_off(replica, primary)
    fed.feed(300).delivered()
    primary.kill()
    fed.feed(300)
    assert len(replica.stream()) == 300
    sentinels[1].do("SENTINEL", "SET", "main", "down-after-milliseconds", 2000)
    status = fed.delivered()
    assert replica.stream() == replica.list() == fed.lines() and (status["replayed"], status["lost"]) == (300, 0)


@either_kind
def test_a_planned_failover_over_tls_after_the_configured_sentinel_has_died(kind, servers, start, write):
    primary, replica, sentinels = servers.sentinels(kind=kind, certificate=servers.certificate("redis"))
    fed = Fed(start, write, through(sentinels[0], **servers.trust, **servers.certificate("egret").keys()))
    fed.feed(100).delivered()
    sentinels[0].kill()
    holds(lambda: sentinels[1].do("SENTINEL", "FAILOVER", "main"))
    holds(lambda: replica.do("ROLE")[0] == "master")
    fed.feed(100).delivered()  # as a rule, to the old primary, which does not know yet
    holds(lambda: replica.stream() == fed.lines())
    assert replica.list() == fed.lines() and fed.status()["lost"] == 0


def test_sentinels_have_their_own_login_and_mistakes_are_named(servers, start, write):
    primary = servers.redis()
    primary.add_documented_user()
    sentinel = servers.redis(f"sentinel monitor main 127.0.0.1 {primary.port} 1", role="sentinel")
    sentinel.add_documented_user("ACL SETUSER finder")

    def arguments(url=sentinel.url, **keys):
        return "-r", ATTACK, "-c", write(json.dumps({"redis": keys})), "--redis", url

    start(*arguments()).said("this is a Sentinel; name the primary in redis.sentinel.master").stop()
    start(*arguments(sentinel={"master": "mian"})).said('knows no master "mian"').stop()
    sentinel.do("ACL", "SETUSER", "default", "off")
    start(*arguments(sentinel={"master": "main"})).said("check the keys under redis.sentinel").stop()
    login = {"master": "main", "user": "finder", "password_file": str(write("hunter2\n"))}
    dead = f"redis://egret:hunter2@127.0.0.1:{servers.port()}"
    result = run(*arguments(dead, sentinel=login, nodes=[f"127.0.0.1:{sentinel.port}"]))
    assert primary.stream() == result.stdout.splitlines()


def test_each_silent_sentinel_is_logged_once(servers, start, write):
    url, other = (f"127.0.0.1:{servers.port()}" for _ in range(2))
    fed = Fed(start, write, {"redis": {"url": f"redis://{url}", "nodes": [other], "sentinel": {"master": "main"}}})
    fed.feed(1)
    wait_for(lambda: fed.status()["failures"] >= 5)
    assert [fed.egret.err.read_text().count(f"Sentinel {each}: cannot connect") for each in (url, other)] == [1, 1]


def test_what_cannot_be_sent_again_is_counted_and_is_exit_3(servers, start, write):
    node = servers.redis()
    fed = Fed(start, write, {"redis": {"url": node.url, "replay_bytes": "16KiB"}}, serves_status=False).feed(10)
    holds(lambda: len(node.stream()) == 10)
    node.do("SAVE")
    fed.feed(100)
    holds(lambda: len(node.stream()) == 110)
    fed.feed(1)  # its arrival shows that egret has had the answer to those before
    holds(lambda: len(node.stream()) == 111)
    node.kill()
    node.start()
    fed.feed(1).egret.process.stdin.close()
    assert fed.egret.process.wait(120) == 3
    kept = node.stream()
    assert 15 < len(kept) < 40 and kept == fed.lines()[:10] + fed.lines()[10 - len(kept) :]
    assert f"could not be sent again: {112 - len(kept)}" in fed.egret.err.read_text()


def test_a_mark_that_is_evicted_alone_doubles_nothing(servers, start, write):
    node = servers.redis()
    fed = Fed(start, write, {"redis": {"url": node.url}})
    fed.feed(10).delivered()
    assert node.do("DEL", *node.do("KEYS", "egret:findings:mark:*")) == 1
    assert fed.feed(10).delivered()["replayed"] == 0 and node.stream() == fed.lines()


def set_slot(nodes, slot, *words):
    for node in nodes:
        node.do("CLUSTER", "SETSLOT", slot, *words)


@either_kind
@pytest.mark.parametrize("exactly_once", [True, False])
def test_keys_in_different_slots_are_followed_while_they_move(exactly_once, kind, servers, start, write):
    old, new = nodes = servers.cluster(2, kind=kind)
    for node in nodes:
        node.add_documented_user()
    listener = old.client.pubsub()
    listener.subscribe("egret:findings")
    assert listener.get_message(timeout=60)["type"] == "subscribe"
    url = new.url.replace("//", "//egret:hunter2@")
    fed = Fed(start, write, {"redis": {"url": url, "list": "egret:list", "exactly_once": exactly_once}})
    assert fed.feed(50).delivered()["failures"] == 0 and old.stream() == new.list() == fed.lines()

    slot = old.do("CLUSTER", "KEYSLOT", "egret:findings")
    set_slot([new], slot, "IMPORTING", old.id)
    set_slot([old], slot, "MIGRATING", new.id)
    fed.feed(50).delivered()
    old.do("MIGRATE", "127.0.0.1", new.port, "egret:findings", 0, 60000)
    new.do("ACL", "SETUSER", "egret", "-asking")
    fed.feed(50)
    if exactly_once:  # the stream has moved and its mark has not
        wait_for(lambda: fed.status()["failures"])
        (mark,) = old.do("CLUSTER", "GETKEYSINSLOT", slot, 9)
        old.do("MIGRATE", "127.0.0.1", new.port, mark, 0, 60000)
    fed.egret.said("needs +asking")
    new.do("ACL", "SETUSER", "egret", "+asking")
    fed.delivered()
    set_slot([new, old], slot, "NODE", new.id)
    fed.feed(50).delivered()
    assert new.stream() == new.list() == fed.lines()
    heard = [listener.get_message(timeout=60)["data"] for _ in range(200)]
    assert sorted(heard) == sorted(fed.lines()) and listener.get_message() is None


@either_kind
def test_a_cluster_over_tls_loses_the_only_configured_node(kind, servers, start, write):
    primary, other, replica = servers.cluster(3, kind=kind, certificate=servers.certificate("redis"))
    replica.do("CLUSTER", "REPLICATE", primary.id)
    keys = {"url": primary.url, "list": "egret:list", **servers.trust, **servers.certificate("egret").keys()}
    fed = Fed(start, write, {"redis": keys})
    fed.feed(300).delivered()
    cut_off(replica, primary)
    fed.feed(300).delivered()
    primary.kill()
    fed.feed(300)
    replica.do("CLUSTER", "FAILOVER", "TAKEOVER")
    status = fed.delivered()
    assert replica.stream() == other.list() == fed.lines() and (status["replayed"], status["lost"]) == (300, 0)


def test_a_cluster_takes_a_batch_or_a_spool_twice_and_keeps_it_once(servers, start, write, tmp_path):
    first, second = servers.cluster(2)
    fed = Fed(start, write, {"redis": {"url": first.url, "list": "egret:list", "timeout_seconds": 1}})
    fed.feed(10).delivered()
    second.process.send_signal(signal.SIGSTOP)
    fed.feed(10).egret.said("no answer in time")
    second.process.send_signal(signal.SIGCONT)
    fed.delivered()
    assert first.stream() == second.list() == fed.lines()

    config, spool = write("redis: {list: '{egret:list}2', stream: '{egret:findings}2'}"), tmp_path / "spool"
    stopped = start("-r", ATTACK, "--redis", "unix:///missing", "--spool", spool).said("waiting up to").stop()
    (segment,) = spool.iterdir()
    copy = segment.read_bytes()
    for _ in range(2):
        segment.write_bytes(copy)
        run("-r", write(fed.data[:24]), "-c", config, "--redis", second.url, "--spool", spool)
    assert first.stream("{egret:findings}2") == second.list("{egret:list}2") == stopped.stdout.splitlines()


@pytest.mark.parametrize(
    "keys, cause",
    [
        ("nodes: ['redis://:hunter2@a']", "write host[:port]"),
        ("sentinel: {user: a}", "`master` is missing"),
        ("sentinel: {mastr: a}", 'did you mean "master"'),
    ],
)
def test_bad_settings(keys, cause, write):
    said = command("-c", write(f"redis: {{url: 'redis://localhost', {keys}}}"), "--check-config", status=2).stderr
    assert cause in said and "hunter2" not in said
