"""--state: restarts, kills, full disks and damaged files."""

import functools
import json
import os
import random
import signal
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from support import ATTACK, CONFIG, INCIDENTS, ROOT, command, free_port, get, run, wait_for
from test_grades import OWN, PLAN, SENTENCE, THIEFS, browse, send, think
from test_incidents import answer
from test_redis import refusals
from traffic import SECRET, Net, pcap
from wire import ethernet


@pytest.fixture
def state(tmp_path):
    return tmp_path / "state"


@pytest.fixture
def serve(start, state, write):
    def serve_state(capture=None, *args):
        port = free_port()
        egret = start("-r", capture or write(Net().pcap()), "--state", state, "--status", port, *args)
        egret.port = port
        return egret.said("still serving")

    return serve_state


@functools.cache
def leak_then_routine():
    leak, routine = Net().read().post(SECRET), refusals(6000)
    frames = [(p.time, ethernet(p)) for p in leak.packets] + [(p.time + 1, ethernet(p)) for p in routine.packets]
    return pcap(frames)


def sql(state, statement):
    with closing(sqlite3.connect(state / "egret.db", timeout=60)) as database, database:
        return database.execute(statement).fetchall()


def count(state):
    return sql(state, "SELECT count(*) FROM findings")[0][0]


def assert_whole(state):
    """The file, its search index, and every figure that is kept beside the findings."""
    assert sql(state, "PRAGMA integrity_check") == [("ok",)]
    sql(state, "INSERT INTO search (search, rank) VALUES ('integrity-check', 1)")
    for figure in ("count(*) FROM whole_findings", "count(*) FROM records", "sum(held) FROM tally"):
        assert sql(state, f"SELECT {figure}") == [(count(state),)]
    assert sql(state, "SELECT number, rank, findings FROM incidents ORDER BY 1") == sql(
        state, "SELECT incident, max(rank), count(*) FROM findings GROUP BY 1"
    )


def everything(port):
    return [answer(port, path) for path in ("/findings", "/incidents", "/agents", "/profiles", "/shared")]


def test_all_is_there_after_a_restart_and_a_second_reading_adds_nothing(serve, state):
    day = ROOT / "pcaps/day.pcap"
    first = serve(day, "-c", day.with_suffix(".yaml"))
    before, printed = everything(first.port), first.stop().records
    assert before[0] == printed[::-1] and before[1] and before[2] and before[4]["shared"]
    second = serve()
    assert everything(second.port) == before and answer(second.port, "/status")["store"]["on_disk"]
    second.stop()
    third = serve(day, "-c", day.with_suffix(".yaml"))
    assert everything(third.port) == before and third.stop().records == printed
    assert_whole(state)


def test_nothing_read_and_no_key_reaches_the_disk_and_only_the_owner_may_look(state, write):
    net = think(Net().read().wiki(PLAN.encode()), PLAN).post(SECRET)
    assert "exfil-chain" in run("-c", write(CONFIG), "-r", write(net.pcap()), "--state", state).rules
    stored = b"".join(path.read_bytes() for path in state.iterdir()).lower()
    assert b"drop.example" in stored and sql(state, "SELECT count(*) FROM accounts") == [(1,)]
    assert not any(text.lower().encode() in stored for text in ("q8ZrT3vXw1LpK9", "northern plant", OWN))
    assert state.stat().st_mode & 0o777 == 0o700 and (state / "egret.db").stat().st_mode & 0o777 == 0o600


def test_two_secrets_of_one_kind_in_one_message_are_both_kept(serve, write):
    keys = [f"AKIA{c * 4}Q2W3E4R5T6Y7" for c in "BC"]
    pairs = [f"{key} aws_secret_access_key=nqvd9l4tPxBiEJotPvaQ9oRh44xoZJWcihDxGu3{key[4]}" for key in keys]
    egret = serve(write(Net().post(pairs[0].encode(), {"X-Note": pairs[1]}).pcap()))
    assert sorted(each["egret"]["secret"]["key_id"] for each in answer(egret.port, "/findings")) == keys


def test_a_restart_does_not_make_a_thiefs_account_the_agents_first(analyse, state):
    analyse(think(Net(), "hello"), "--state", state)
    theft = think(Net().wait(3600).wiki(PLAN.encode()), PLAN, key=THIEFS)
    assert analyse(theft).rules == ["content-shared"]
    assert analyse(theft, "--state", state, "--threads", 3).rules == ["exfil-chain"]
    assert analyse(theft, "--state", state).rules == ["exfil-chain"]
    assert analyse(think(Net().wait(7200).wiki(PLAN.encode()), PLAN), "--state", state).rules == ["content-shared"]


def test_a_contact_is_known_after_a_restart_for_a_day(analyse, state):
    analyse(Net().tls("cdn.example", 100), "--state", state)
    soon, late = (Net().wait(seconds).read().tls("cdn.example", 4000) for seconds in (3600, 3 * 86400))
    assert "exfil-suspected" in analyse(soon).rules
    assert "exfil-suspected" not in analyse(soon, "--state", state).rules
    assert "exfil-suspected" in analyse(late, "--state", state).rules
    assert "exfil-suspected" in analyse(late, "--state", state).rules


def test_a_page_that_names_a_known_contact_is_no_reason_for_suspicion(analyse, state):
    analyse(send(Net(), "notes.example"), "--state", state)
    later = send(browse(Net().wait(3600), "see notes.example").wiki(PLAN.encode()), "notes.example", SENTENCE)
    assert analyse(later).rules == ["exfil-chain"] and analyse(later, "--state", state).rules == []


def test_whole_after_kills_in_mid_write(start, state, write):
    capture, rng, log = write(leak_then_routine()), random.Random(1), state / "egret.db-wal"
    run("-r", ATTACK, "--state", state)
    counts = [count(state)]
    for _ in range(4):
        egret, size = start("-r", capture, "--state", state), rng.randint(100_000, 3_000_000)
        wait_for(lambda: egret.process.poll() is not None or log.exists() and log.stat().st_size > size)
        egret.process.send_signal(signal.SIGKILL)
        egret.process.wait()
        assert_whole(state)
        counts.append(count(state))
    assert counts == sorted(counts) and counts[1] < counts[0] + 6002, "no kill came in time"
    assert "warning" not in command("-r", capture, "--state", state).stderr and count(state) == counts[0] + 6002
    assert_whole(state)


def test_a_flood_fits_the_size_and_pushes_out_neither_the_leak_nor_its_read(serve, state, write):
    egret = serve(write(leak_then_routine()), "-c", write("state: {file_bytes: 8MiB}"))
    (leak,) = answer(egret.port, "/incidents?verdict=proved")
    store = answer(egret.port, "/incidents/counts")["store"]
    assert leak["finding_count"] == 2 and store["removed_leak_findings"] == 0
    assert store["findings"] + store["removed_findings"] == 6002 and 1000 < store["findings"] < 5000
    assert answer(egret.port, "/findings?limit=1")[0]["source"]["ip"] == "10.30.23.250"
    egret.process.terminate()
    assert egret.process.wait(60) == 0 and (state / "egret.db").stat().st_size <= 8388608
    assert_whole(state)


def test_a_smaller_size_shrinks_the_file(serve, state, write):
    run("-r", write(leak_then_routine()), "--state", state)
    egret = serve(None, "-c", write("state: {file_bytes: 8MiB}"))
    wait_for(lambda: sql(state, "PRAGMA page_count")[0][0] * 8192 <= 8388608)
    assert answer(egret.port, "/incidents/counts")["verdicts"]["proved"] == 1 and 1000 < count(state) < 5000


def test_age_counts_from_when_a_finding_was_stored(serve, state, write):
    run("-r", INCIDENTS, "--state", state)
    for table in ("findings", "visits"):
        sql(state, f"UPDATE {table} SET stored = stored - 8 * 86400e6 WHERE agent != '10.20.0.15'")
    egret = serve(None, "-c", write("state: {days: 7}"))
    wait_for(lambda: [each["id"] for each in answer(egret.port, "/profiles")["profiles"]] == ["10.20.0.15"])
    assert {each["source"]["ip"] for each in answer(egret.port, "/findings")} == {"10.20.0.15"}
    assert answer(egret.port, "/incidents/counts")["store"]["removed_leak_findings"] == 1
    egret.stop()
    assert_whole(state)


class Fed:
    """An egret that reads a pipe."""

    def __init__(self, start, *args, **options):
        self.port, self.net, self.fed = free_port(), Net().lookup("example.org"), 0
        self.egret = start("-r", "-", "--status", self.port, *args, stdin=subprocess.PIPE, **options)
        self.feed()
        self.egret.said("status at")

    def feed(self):
        data = self.net.pcap()
        self.egret.process.stdin.write(data[self.fed :])
        self.egret.process.stdin.flush()
        self.fed = len(data)

    def leak(self, agent):
        self.net.read(agent=agent).post(SECRET, agent=agent)
        self.feed()

    def leakers(self):
        return sorted(each["agent"] for each in answer(self.port, "/incidents?verdict=proved"))


@pytest.mark.parametrize("is_full_at_start", [False, True])
def test_a_full_disk_is_named_stops_nothing_and_is_caught_up_with(is_full_at_start, hosts, start, tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    fill = f"head -c 8M /dev/zero > {disk}/filler;" if is_full_at_start else ""
    script = f'mount -t tmpfs -o size=4M tmpfs {disk} || exit; {fill} exec "$@"'
    fed = Fed(start, "--state", disk / "state", prefix=("unshare", "--mount", "sh", "-c", script, "sh"))
    seen = Path(f"/proc/{fed.egret.process.pid}/root{disk}")
    fed.leak("10.20.0.1")
    wait_for(lambda: fed.leakers() == ["10.20.0.1"])
    with pytest.raises(OSError, match="No space"):
        (seen / "filler").write_bytes(bytes(8 << 20))
    fed.leak("10.20.0.2")
    fed.egret.said("egret.db: the disk is full. Detection goes on").found("exfil-chain", 2)
    wait_for(lambda: fed.leakers() == ["10.20.0.1", "10.20.0.2"])
    wait_for(lambda: "the disk is full" in "".join(answer(fed.port, "/status")["warnings"]))
    assert get(fed.port, "/healthz")[0] == 200 and "egret_state_on_disk 0\n" in get(fed.port, "/metrics")[1]
    (seen / "filler").unlink()
    fed.egret.said("egret.db again")
    wait_for(lambda: answer(fed.port, "/status")["store"]["on_disk"])
    copy = tmp_path / "copy"
    subprocess.run(["cp", "-r", seen / "state", copy], check=True)
    assert fed.leakers() == ["10.20.0.1", "10.20.0.2"] and count(copy) == 4
    assert_whole(copy)
    fed.egret.stop()


def test_a_file_that_another_program_has_locked_holds_up_nothing(start, state, server):
    fed = Fed(start, "--state", state, "--redis", server.url)
    with closing(sqlite3.connect(state / "egret.db", isolation_level=None, timeout=60)) as database:
        database.execute("BEGIN IMMEDIATE")
        fed.leak("10.20.0.1")
        wait_for(lambda: len(server.stream()) == 2)
        fed.egret.said("database is locked")
    fed.egret.stop()
    assert count(state) == 2


def overwrite_root(state, table):
    ((page,),) = sql(state, f"SELECT rootpage FROM sqlite_master WHERE name = '{table}'")
    with open(state / "egret.db", "r+b") as file:
        file.seek((page - 1) * 8192)
        file.write(b"\xff" * 8192)


DAMAGE = {
    "not a database": lambda state: (state / "egret.db").write_text("hello\n" * 1000),
    "cut short": lambda state: os.truncate(state / "egret.db", 50000),
    "a table that is written": lambda state: overwrite_root(state, "records"),
    "an index": lambda state: overwrite_root(state, "findings_by_rule"),
    "what is recalled": lambda state: overwrite_root(state, "contacts"),
    "another program's": lambda state: sql(state, "PRAGMA user_version = 0"),
}


@pytest.mark.parametrize("name", DAMAGE)
def test_a_damaged_file_is_set_aside_and_a_new_one_begun(name, serve, state):
    run("-r", ROOT / "pcaps/smolagents.pcap", "--state", state)
    DAMAGE[name](state)
    egret = serve(ATTACK).said(f"the old file is now {state}/egret.db.damaged")
    assert "10.20.0.15" in [each["agent"] for each in answer(egret.port, "/incidents?verdict=proved")]
    assert "was damaged" in answer(egret.port, "/status")["warnings"][0]
    assert "exfil-chain" in egret.stop().rules and (state / "egret.db.damaged").exists() and count(state) >= 4
    assert_whole(state)


def test_damage_that_a_query_meets_is_not_served_and_the_rest_is_saved(serve, state):
    run("-r", INCIDENTS, "--state", state)
    sql(state, "UPDATE records SET json = substr(json, 1, 100) WHERE number = 1")
    whole, egret = count(state), serve()
    assert get(egret.port, "/findings")[:2] == (503, "cannot read the state: a finding in it is damaged\n")
    egret.said("egret.db.damaged")
    assert len(answer(egret.port, "/findings")) == whole - 1


def test_a_later_version_is_left_as_it_is(state):
    run("-r", ATTACK, "--state", state)
    sql(state, "PRAGMA user_version = 3")
    before, result = (state / "egret.db").read_bytes(), run("-r", INCIDENTS, "--state", state, status=3)
    assert "a later egret made it" in result.stderr and "exfil-chain" in result.rules
    assert (state / "egret.db").read_bytes() == before


def test_a_folder_that_cannot_be_used_is_refused(serve, state, write):
    assert "it must be a folder" in command("-r", ATTACK, "--state", write("a file"), status=2).stderr
    serve()
    assert "another egret keeps its state" in command("-r", ATTACK, "--state", state, status=2).stderr


def test_a_profile_has_reads_sends_sharing_and_the_share_of_tls(serve, write):
    keys = ROOT / "pcaps/https.keys"
    net = think(Net().wiki(PLAN.encode()), PLAN).tls("closed.example", 100).read(agent="10.20.0.99")
    egret = serve(write(net.pcap()), "-r", ROOT / "pcaps/https.pcap", "--keylog", keys, "-c", write(CONFIG))
    profile, tls = answer(egret.port, "/profiles/10.20.0.15"), json.loads(get(egret.port, "/status")[1])["tls"]
    assert {"api.openai.com", "closed.example"} <= {each.get("name") for each in profile["targets"]}
    assert [(each["origin"], each["receiver"]) for each in profile["shared"]] == [("10.0.5.10:8080", "api.openai.com")]
    assert {each["host"] for each in tls.pop("closed")} == {"closed.example", "router.huggingface.co"}
    assert profile["tls"] == tls and tls["read"] and tls["unread"] == [{"reason": "no secret", "count": 2}]
    other = answer(egret.port, "/profiles/10.20.0.99")
    assert [each["ip"] for each in other["targets"]] == ["10.0.7.4"] and other["tls"]["connections"] == 0
