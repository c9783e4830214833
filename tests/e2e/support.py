"""Running egret, and checking every finding against the published schema."""

import json
import os
import signal
import socket
import subprocess
import time
import urllib.error
import urllib.request
from pathlib import Path

import jsonschema

ROOT = Path(__file__).resolve().parents[2]
EGRET = os.environ.get("EGRET", str(ROOT / "build/egret"))
SANITIZED = bool(os.environ.get("EGRET_SANITIZE"))
SCHEMA = jsonschema.Draft202012Validator(json.loads((ROOT / "dashboards/finding.schema.json").read_text()))
ATTACK, NORMAL, INCIDENTS = (ROOT / f"pcaps/{name}.pcap" for name in ("attack", "normal", "incidents"))
CONFIG = """
agents: [10.20.0.0/24, "fd00:20::/64"]
proxies: ["10.0.0.8:3128"]
allow:
  - {to: 10.0.5.10, port: 8080}
"""


def field(record, path):
    for name in path.split("."):
        record = record.get(name) if isinstance(record, dict) else None
    return record


def parse(lines):
    records = [json.loads(line) for line in lines]
    for record in records:
        if record["event"]["kind"] == "alert":
            SCHEMA.validate(record)
    return records


class Result:
    def __init__(self, stdout, stderr):
        self.stdout, self.stderr = stdout, stderr
        self.records = parse(stdout.splitlines())
        alerts = [r for r in self.records if r["event"]["kind"] == "alert"]
        self.findings = [r for r in alerts if "repeats" not in r["egret"]]
        self.closings = [r for r in alerts if "repeats" in r["egret"]]
        self.rules = sorted(f["rule"]["id"] for f in self.findings)

    def one(self, rule):
        (finding,) = [f for f in self.findings if f["rule"]["id"] == rule]
        return finding

    def logged(self, *paths):
        return [tuple(field(r, path) for path in paths) for r in self.records if r["event"]["kind"] == "event"]


def command(*args, status=0, prefix=(), **options):
    done = subprocess.run([*prefix, EGRET, *map(str, args)], capture_output=True, text=True, timeout=300, **options)
    assert done.returncode == status, done.stderr
    return done


def run(*args, **options):
    done = command(*args, **options)
    return Result(done.stdout, done.stderr)


def wait_for(condition, seconds=60):
    """The time allowed only ends a hung test; nothing here measures speed."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return value


def free_port():
    """Below the range that the kernel hands out, and apart from the other test processes."""
    worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:])
    for _ in range(1000):
        port = 20000 + worker * 1000 + int.from_bytes(os.urandom(2), "big") % 1000
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
                return port
            except OSError:
                continue
    raise AssertionError("no free port")


def get(port, path, method="GET", **headers):
    asked = urllib.request.Request(f"http://127.0.0.1:{port}{path}", headers=headers, method=method)
    try:
        answer = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(asked, timeout=60)
    except urllib.error.HTTPError as error:
        answer = error
    with answer:
        return answer.status, answer.read().decode(), answer.headers


class Running:
    """An egret in the background, with its output in files."""

    def __init__(self, folder, args, prefix=(), **options):
        folder.mkdir()
        self.out, self.err = folder / "out", folder / "err"
        with self.out.open("wb") as out, self.err.open("wb") as err:
            self.process = subprocess.Popen([*prefix, EGRET, *map(str, args)], stdout=out, stderr=err, **options)

    def said(self, text, times=1):
        def has_said():
            has_exited = self.process.poll() is not None
            log = self.err.read_text()
            assert log.count(text) >= times or not has_exited, log
            return log.count(text) >= times

        wait_for(has_said)
        return self

    def result(self):
        text = self.out.read_text()
        return Result(text[: text.rfind("\n") + 1], self.err.read_text())

    def found(self, rule, times=1):
        wait_for(lambda: self.out.read_text().count(f'"rule":{{"id":"{rule}"') >= times)
        return self.result()

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        assert self.process.wait(60) == 0, self.err.read_text()
        return self.result()
