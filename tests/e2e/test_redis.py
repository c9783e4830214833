import json
import os
import signal
import struct
import subprocess
import zlib
from pathlib import Path

import pytest

from servers import refusals
from support import ATTACK, ROOT, command, free_port, get, parse, run, wait_for
from traffic import METADATA, Net

NO_WAIT = "redis: {drain_seconds: 0}"


def status_of(port):
    return json.loads(get(port, "/status")[1])


def test_stream_channel_list_and_status_get_the_same_json(server, start, write):
    port, listener = free_port(), server.client.pubsub()
    listener.subscribe("egret:findings")
    assert listener.get_message(timeout=60)["type"] == "subscribe"
    config = write("redis: {list: 'egret:list', list_length: 3}")
    egret = start("-r", ATTACK, "-c", config, "--redis", server.url, "--status", port, "--log", "http").said(
        "still serving"
    )
    lines = [line for line in egret.result().stdout.splitlines() if '"alert"' in line]
    assert len(lines) == 4 and server.stream() == lines
    assert [listener.get_message(timeout=60)["data"].decode() for _ in lines] == lines
    assert [item.decode() for item in server.client.lrange("egret:list", 0, -1)] == lines[1:]
    assert json.loads(get(port, "/findings")[1]) == parse(lines[::-1])


def test_unix_socket_database_key_names_and_no_scripts(server, write):
    server.client.execute_command("ACL", "SETUSER", "default", "-eval")
    config = write("redis: {stream: 'a %s b', channel: '', exactly_once: false}")
    run("-r", ATTACK, "-c", config, env=os.environ | {"EGRET_REDIS_URL": f"unix://{server.socket}?db=3"})
    assert server.client.info("keyspace") == {"db3": {"keys": 2, "expires": 0, "avg_ttl": 0}}
    server.client.execute_command("SELECT", 3)
    assert len(server.stream("a %s b")) == 4


@pytest.mark.parametrize("from_file", [False, True])
def test_the_documented_acl_is_enough_and_the_password_never_shows(from_file, server, start, write):
    line = next(row for row in (ROOT / "docs/redis.md").read_text().splitlines() if row.startswith("ACL SETUSER"))
    server.client.execute_command(*line.replace("PASSWORD", "hunt@r2").split())
    port, config = free_port(), write(f"redis: {{password_file: {write('hunt@r2' + chr(10))}}}" if from_file else "")
    url = server.url.replace("//", "//egret:@" if from_file else "//egret:hunt%40r2@")
    egret = start("-r", ATTACK, "-c", config, "--redis", url, "--status", port).said("still serving")
    shown = Path(f"/proc/{egret.process.pid}/cmdline").read_text() + get(port, "/status")[1] + egret.stop().stderr
    assert len(server.stream()) == 4 and "hunt" not in shown and "--redis" in shown


@pytest.mark.parametrize(
    "error, fault, cure",
    [
        ("OOM", "CONFIG SET maxmemory 1", "CONFIG SET maxmemory 0"),
        ("READONLY", "REPLICAOF 127.0.0.1 1", "REPLICAOF NO ONE"),
        ("NOAUTH", "CONFIG SET requirepass x", "ACL SETUSER default nopass"),
        ("WRONGTYPE", "SET l x", "DEL l"),
        ("NOPERM", "ACL SETUSER default -xadd -rpush", "ACL SETUSER default +@all"),
    ],
)
def test_error_replies_are_failures_that_show_and_lose_nothing(error, fault, cure, server, start, write):
    server.client.execute_command(*fault.split())
    port, config = free_port(), write("redis: {list: l, drain_seconds: 600}\nstatus: {max_stuck_seconds: 1}")
    egret = start("-r", ATTACK, "-c", config, "--redis", server.url, "--status", port).said(error)
    wait_for(lambda: error in status_of(port)["redis"].get("error", "") and get(port, "/healthz")[0] == 503)
    assert "stuck" in get(port, "/healthz")[1]
    server.client.execute_command(*cure.split())
    egret.said("still serving")
    assert get(port, "/healthz")[0] == 200 and server.client.llen("l") == 4
    assert server.stream() == egret.stop().stdout.splitlines()


def test_redis_down_is_exit_3_after_the_analysis(write):
    result = run(
        "-r", ATTACK, "-c", write("redis: {drain_seconds: 1}"), "--redis", f"redis://127.0.0.1:{free_port()}", status=3
    )
    assert len(result.findings) == 4 and "4 findings are undelivered" in result.stderr


def fill_spool(write, spool, capture=ATTACK, config=NO_WAIT, **options):
    return command(
        "-r", capture, "-c", write(config), "--redis", "unix:///missing", "--spool", spool, status=3, **options
    )


def drain(write, spool, server):
    return run("-r", write(Net().pcap()), "--redis", server.url, "--spool", spool)


def test_a_spool_that_is_drained_twice_adds_nothing(server, write, tmp_path):
    done = fill_spool(write, tmp_path / "spool")
    (segment,) = (tmp_path / "spool").iterdir()
    copy = segment.read_bytes()
    for _ in range(2):
        segment.write_bytes(copy)
        drain(write, tmp_path / "spool", server)
    assert f"in the spool {tmp_path}/spool" in done.stderr and not segment.exists()
    assert server.stream() == done.stdout.splitlines()


def test_a_torn_end_and_a_damaged_record_cost_only_themselves(server, write, tmp_path):
    lines = fill_spool(write, tmp_path / "spool").stdout.splitlines()
    (segment,) = (tmp_path / "spool").iterdir()
    segment.write_bytes(segment.read_bytes().replace(b"received", b"RECEIVED", 1)[:-7])
    assert "torn or damaged" in drain(write, tmp_path / "spool", server).stderr
    assert server.stream() == [lines[0], lines[2]]


@pytest.mark.parametrize("version", [1, 2])
def test_the_documented_spool_format_opens_and_a_later_one_is_refused(version, server, write, tmp_path):
    def sealed(data):
        return data + struct.pack("!I", zlib.crc32(data))

    (tmp_path / "spool").mkdir()
    segment = write(
        sealed(b"EGRETSPL" + struct.pack("!I", version) + bytes(16))
        + sealed(b"\xffREC" + struct.pack("!QI", 1, 2) + b"{}"),
        "spool/0000000000000007.spool",
    )
    command("-r", write(Net().pcap()), "--redis", server.url, "--spool", tmp_path / "spool", status=2 * (version - 1))
    assert (server.stream(), segment.exists()) == ((["{}"], False) if version == 1 else ([], True))


def test_a_full_spool_sheds_low_levels_first(server, write, tmp_path):
    capture = write(refusals(200).read(b'{"access_token": "q8ZrT3vXw1LpK9sNf4HdY7cB"}', METADATA, 80).pcap())
    done = fill_spool(write, tmp_path / "spool", capture, "redis: {drain_seconds: 0, spool_bytes: 64KiB}")
    drain(write, tmp_path / "spool", server)
    levels = [f["egret"]["level"] for f in parse(server.stream())]
    assert levels[-2:] == ["high", "critical"] and f"{202 - len(levels)} findings were shed" in done.stderr


def test_a_failing_disk_leaves_findings_in_memory(server, write, tmp_path):
    result = run("-r", ATTACK, "--redis", server.url, "--spool", tmp_path / "spool", prefix=["prlimit", "--fsize=100"])
    assert "cannot write to the spool" in result.stderr and server.stream() == result.stdout.splitlines()


def test_two_egrets_cannot_share_a_spool(start, tmp_path):
    args = ("-r", ATTACK, "--redis", "unix:///missing", "--spool", tmp_path / "spool")
    start(*args).said("waiting up to 30 s")
    assert "another egret" in command(*args, status=2).stderr


def test_ten_thousand_findings_arrive_exactly_once_through_every_failure(server, start, write, tmp_path):
    data = refusals(10_000).pcap()
    step = (len(data) - 24) // 10
    batches = iter(range(24, len(data), step))
    args = ("-r", "-", "-c", write("redis: {timeout_seconds: 1}"), "--redis", server.url, "--spool", tmp_path / "spool")

    def begin():
        egret = start(*args, stdin=subprocess.PIPE)
        egret.process.stdin.write(data[:24])
        return egret

    def feed(egret, total):
        at = next(batches)
        egret.process.stdin.write(data[at : at + step])
        egret.process.stdin.flush()
        wait_for(lambda: egret.out.read_bytes().count(b"\n") == total)

    first = begin()
    feed(first, 1000)
    server.kill()
    feed(first, 2000)
    server.start()
    feed(first, 3000)
    wait_for(lambda: server.client.xlen("egret:findings") == 3000)
    server.process.send_signal(signal.SIGSTOP)  # it will run the parcel whose answer egret gave up on
    feed(first, 4000)
    first.said("no answer in time")
    server.process.send_signal(signal.SIGCONT)
    feed(first, 5000)
    server.client.config_set("maxmemory", 1)
    feed(first, 6000)
    first.said("OOM")
    server.client.config_set("maxmemory", 0)
    feed(first, 7000)
    first.process.kill()
    first.process.wait()
    second = begin()
    feed(second, 1000)
    server.kill()
    feed(second, 2000)
    server.start()
    feed(second, 3000)
    second.process.stdin.close()
    assert second.process.wait(120) == 0
    accepted = first.out.read_text().splitlines() + second.out.read_text().splitlines()
    assert len(set(accepted)) == 10_000 and server.stream() == accepted


def test_two_sensors_and_a_consumer_group(server, start, write):
    capture = write(refusals(300).pcap())
    sensors = [start("-r", capture, "--redis", server.url, "--name", name) for name in ("east", "west")]
    assert [sensor.process.wait(120) for sensor in sensors] == [0, 0]
    server.client.xgroup_create("egret:findings", "siem", "0")
    server.client.xreadgroup("siem", "died", {"egret:findings": ">"}, count=7)

    def subscribe(name, *more):
        script = ROOT / "dashboards/siem/subscribe.py"
        return subprocess.Popen(
            [script, "--url", server.url, "--consumer", name, "--until-empty", *more], stdout=subprocess.PIPE
        )

    shares = [
        member.communicate()[0].splitlines()
        for member in (subscribe("a", "--take-over", "999"), subscribe("b", "--take-over", "999"))
    ]
    rescued = subscribe("c", "--take-over", "0").communicate()[0].splitlines()
    seen = [(f["observer"]["name"], f["event"]["id"]) for f in parse(shares[0] + shares[1] + rescued)]
    assert len(rescued) == 7 and len(seen) == len(set(seen)) == 600 and {name for name, _ in seen} == {"east", "west"}
