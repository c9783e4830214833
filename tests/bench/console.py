"""How fast a console takes in a million findings of 200 sensors, and how long its views then take."""

import json
import re
import subprocess
import tempfile
import time
from datetime import datetime, timezone
from pathlib import Path
from typing import Any, Iterator

from measure import EGRET, FOLDER
from support import ROOT, free_port, get, wait_for
from views import time_views

FINDINGS, SENSORS, DAYS = 1_000_000, 200, 30


def entries() -> Iterator[bytes]:
    """The findings of a sample, again and again under new ids, sensors, agents and times."""
    command: list[Any] = [EGRET[0], "-r", ROOT / "pcaps/incidents.pcap", "--name", "SENSOR"]
    sample = subprocess.run(command, capture_output=True, check=True).stdout
    sample = re.sub(rb'"([0-9a-f]{24})[0-9a-f]{8}"', rb'"\1ROUND"', sample)
    sample = re.sub(rb'"2026-02-25T06:\d\d', b'"MINUTE', sample)
    rounds = -(-FINDINGS // sample.count(b"\n"))
    for n in range(rounds):
        minute = datetime.fromtimestamp(1772000000 + n * DAYS * 86400 // rounds, timezone.utc)
        text = sample.replace(b"ROUND", b"%08x" % n).replace(b"SENSOR", b"host-%d" % (n % SENSORS))
        text = text.replace(b"MINUTE", f"{minute:%Y-%m-%dT%H:%M}".encode())
        yield from text.replace(b"10.20.0.", b"10.20.%d." % (n // SENSORS % 10)).splitlines()


def fill(socket: Path) -> int:
    count = 0
    with subprocess.Popen(["redis-cli", "-s", socket, "--pipe"], stdin=subprocess.PIPE) as client:
        assert client.stdin
        for count, entry in enumerate(entries(), 1):
            words = b"XADD", b"egret:findings", b"*", b"finding", entry
            client.stdin.write(b"*5\r\n" + b"".join(b"$%d\r\n%s\r\n" % (len(word), word) for word in words))
    return count


def requests_of_views() -> dict[str, list[str]]:
    requests = {"sensors": ["/sensors"], "agents": ["/sensors", "/profiles?limit=50"]}
    early = "since=2026-02-26&until=2026-02-27"
    for name in ("", "sensor=host-7", "agent_id=10.20.3.15+on+host-7", early, "status=open"):
        requests[f"incidents {name:.20}"] = [
            "/sensors", f"/incidents?order=gravity&limit=20&{name}", f"/incidents/counts?{name}"
        ]  # fmt: skip
    for name in ("", "sensor=host-7", "rule=exfil-chain", "q=10.20.3.15+drop", "q=metadata&sensor=host-7"):
        requests[f"findings {name:.20}"] = [
            "/sensors", f"/findings?order=time&limit=50&{name}", f"/findings/counts?{name}"
        ]  # fmt: skip
    return requests


def measure(folder: Path, total: int, runs: int) -> None:
    port = free_port()
    (folder / "config").write_text("state: {file_bytes: 16GiB}")
    command: list[Any] = [EGRET[0], "--console", "-c", folder / "config", "--redis", f"unix://{folder}/socket"]
    command += ["--state", folder / "state", "--status", str(port)]
    began = time.perf_counter()
    with subprocess.Popen(command, stderr=subprocess.PIPE) as egret:
        try:
            assert egret.stderr and any(b"status at" in line for line in egret.stderr)
            while json.loads(get(port, "/incidents/counts?since=2100-01-01")[1])["store"]["findings"] < total:
                time.sleep(1)
            print(f"{total:,} findings, {total / (time.perf_counter() - began):,.0f} a second")
            time_views(egret.pid, port, requests_of_views(), runs)
        finally:
            egret.terminate()


def console(runs: int) -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=FOLDER) as name:
        folder = Path(name)
        command: list[Any] = ["redis-server", "--port", "0", "--unixsocket", folder / "socket", "--save", ""]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as redis:
            try:
                wait_for((folder / "socket").exists)
                measure(folder, fill(folder / "socket"), runs)
            finally:
                redis.terminate()
