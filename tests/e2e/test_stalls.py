"""Standard output and standard error as pipes that nobody reads."""

import fcntl
import json
import os
import signal
import subprocess

import pytest

from support import ATTACK, EGRET, free_port, get, parse, wait_for
from test_redis import refusals, status_of

SMALL = "limits: {output_bytes: 262144}\nstatus: {max_stuck_seconds: 1}\n"
KNOCK = """
import socket, sys
for address in sys.argv[1:]:
    with socket.socket() as s:
        s.connect_ex((address, 81))
"""


class Pipe:
    """As small as a pipe can be."""

    def __init__(self):
        out, self.end = os.pipe()
        self.size = fcntl.fcntl(self.end, fcntl.F_SETPIPE_SZ, 4096)
        self.reader = open(out)

    def filled(self):
        os.write(self.end, b"\n" * self.size)
        return self

    def drain(self):
        os.close(self.end)
        with self.reader:
            return [line for line in self.reader.read().splitlines() if line]


@pytest.fixture
def spawn(tmp_path):
    started = []

    def spawn_egret(*args, prefix=(), **streams):
        with (tmp_path / "log").open("ab") as log:
            streams = {"stdout": subprocess.DEVNULL, "stderr": log} | streams
            started.append(subprocess.Popen([*prefix, EGRET, *map(str, args)], **streams))
        return started[-1]

    yield spawn_egret
    for process in started:
        process.kill()
        process.wait()


def test_reading_waits_for_the_output_while_redis_and_the_status_get_all_so_far(server, spawn, write):
    port, pipe, capture = free_port(), Pipe().filled(), write(refusals(1000).pcap())
    egret = spawn("-r", capture, "-c", write(SMALL), "--redis", server.url, "--status", port, stdout=pipe.end)
    wait_for(server.stream)
    wait_for(lambda: get(port, "/healthz")[0] == 503)
    assert "findings are stuck" in get(port, "/healthz")[1]
    wait_for(lambda: len(server.stream()) == sum(status_of(port)["findings"].values()))
    early = server.stream()
    assert 30 < len(early) and sum(map(len, early)) < 262144 and status_of(port)["state"] == "reading"
    assert json.loads(get(port, "/findings?limit=1000")[1]) == parse(early[::-1])
    lines = [pipe.reader.readline().strip() for _ in range(pipe.size + 1000)][pipe.size:]
    wait_for(lambda: status_of(port)["state"] == "finished")
    assert server.stream() == lines and get(port, "/healthz")[0] == 200
    egret.terminate()
    assert pipe.drain() == [] and egret.wait(60) == 0


def test_live_the_output_alone_sheds_and_keeps_room_for_grave_findings(hosts, server, spawn, write, tmp_path):
    host, pipe = hosts.add(), Pipe().filled()
    config = write(SMALL + "metadata_endpoints: ['127.0.0.9:81']\nrules: {internal-scan: {enabled: false}}")
    args = "-i", "lo", "-c", config, "--redis", f"unix://{server.socket}", "--status", 8080
    egret = spawn(*args, prefix=host.prefix, stdout=pipe.end)
    wait_for(lambda: "watching" in (tmp_path / "log").read_text())
    for n in range(1, 11):
        host.python(KNOCK, *(f"127.1.{n}.{last}" for last in range(1, 11)))
        wait_for(lambda: len(server.stream()) >= 10 * n)
    host.python(KNOCK, "127.0.0.9")
    wait_for(lambda: len(server.stream()) == 101)
    metrics = host.run("curl", "-s", "127.0.0.1:8080/metrics").stdout
    egret.terminate()
    lines = pipe.drain()
    assert egret.wait(60) == 0 and "records are being shed there" in (tmp_path / "log").read_text()
    assert 10 < len(lines) < 101 and lines == server.stream()[: len(lines) - 1] + server.stream()[-1:]
    assert parse(lines)[-1]["rule"]["id"] == "imds-access"
    assert f"egret_records_unprinted_total {101 - len(lines)}\n" in metrics
    assert f'egret_limit_hits_total{{limit="output"}} {101 - len(lines)}\n' in metrics


@pytest.mark.parametrize("stalled", [["stdout"], ["stdout", "stderr"]], ids="+".join)
def test_a_signal_ends_it_with_status_3_and_redis_has_everything(stalled, server, spawn, tmp_path):
    pipe = Pipe().filled()
    egret = spawn("-r", ATTACK, "--redis", server.url, **dict.fromkeys(stalled, pipe.end))
    wait_for(lambda: len(server.stream()) == 4)
    egret.terminate()
    assert egret.wait(60) == 3 and pipe.drain() == []
    assert ("does not respond" in (tmp_path / "log").read_text()) == ("stderr" not in stalled)


def test_a_stalled_standard_error_drops_and_counts_messages_and_holds_up_nothing(server, spawn, write):
    port, pipe, config, capture = free_port(), Pipe().filled(), write(""), ATTACK.read_bytes()
    args = "-r", "-", "-c", config, "--redis", server.url, "--status", port
    egret = spawn(*args, stdin=subprocess.PIPE, stderr=pipe.end)
    egret.stdin.write(capture)
    egret.stdin.flush()
    wait_for(server.stream)
    config.write_text("x" * 700 + ": 1")

    def reload_is_dropped():
        egret.send_signal(signal.SIGHUP)
        return status_of(port)["counters"]["limit_messages"]

    wait_for(reload_is_dropped, 120)
    egret.stdin.close()
    wait_for(lambda: status_of(port)["state"] == "finished")
    assert len(server.stream()) == 4
    egret.terminate()
    log = "\n".join(pipe.drain())
    assert egret.wait(60) == 0 and "not reloaded" in log and "messages were dropped while standard error" in log
