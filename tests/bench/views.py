"""How long each view of the dashboard takes with a million findings in the state."""

import itertools
import json
import shutil
import statistics
import struct
import subprocess
import time
from pathlib import Path
from typing import Any, Iterator

import wire
from measure import EGRET, FOLDER
from support import free_port, get
from traffic import METADATA, SECRET, Net

FINDINGS, AGENTS, DAYS = 1_000_000, 2000, 30
BUSY, THIEF = "10.30.0.1", "10.20.0.15"
TARGET_MILLISECONDS = 200


def refusals(start: float) -> Iterator[tuple[float, bytes]]:
    """Each is a finding and an incident. A third are one agent's; one in twenty is at the metadata service."""
    for n in range(FINDINGS):
        other = n % (AGENTS - 1) + 1
        agent = f"10.30.{other // 250}.{other % 250 + 1}" if n % 3 else BUSY
        target = METADATA if n % 20 == 1 and n % 3 else f"10.0.7.{(n // 3 if agent == BUSY else n) % 12 + 1}"
        at, port = start + n * DAYS * 86400 / FINDINGS, 1024 + n % 60000
        yield at, wire.ip_packet(agent, target, 6, struct.pack("!HHIIBBHI", port, 80, 1, 0, 80, wire.SYN, 999, 0))
        refusal = struct.pack("!HHIIBBHI", 80, port, 0, 2, 80, wire.RST | wire.ACK, 0, 0)
        yield at + 0.001, wire.ip_packet(target, agent, 6, refusal)


def fill(state: Path, config: Path) -> None:
    """One leak, and then the routine findings."""
    capture, leak = FOLDER / "views.pcap", Net().read().post(SECRET)
    with capture.open("wb") as out:
        wire.write_pcap(out, itertools.chain(((p.time, p.ip) for p in leak.packets), refusals(leak.now + 1)), 101)
    began = time.perf_counter()
    command: list[Any] = [EGRET[0], "-c", config, "-r", capture, "--state", state.with_suffix(".part")]
    shutil.rmtree(command[-1], ignore_errors=True)
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
    state.with_suffix(".part").rename(state)
    capture.unlink()
    print(f"stored in {time.perf_counter() - began:.0f} s, as {(state / 'egret.db').stat().st_size / 1e9:.2f} GB")


def requests_of_views(port: int) -> dict[str, list[str]]:
    """What the page asks for, beside /status."""

    def incidents(filters: str) -> list[str]:
        return [f"/incidents?order=gravity&limit=20&{filters}", f"/incidents/counts?{filters}"]

    def findings(filters: str) -> list[str]:
        return [f"/findings?order=time&limit=50&{filters}", f"/findings/counts?{filters}"]

    (leak,) = json.loads(get(port, "/incidents?verdict=proved")[1])
    early = "since=2026-02-26&until=2026-02-27"
    return {
        "incidents": incidents(""),
        "incidents of an early day": incidents(early),
        "one incident": [f"/incidents/{leak['id']}"],
        "findings": findings(""),
        "findings of an early day": findings(early),
        "findings, the last page": findings("before=60-1772000160000000-0"),
        "findings by level": findings("level=high"),
        "findings by rule": findings("rule=internal-access"),
        "findings by agent": findings(f"agent_id={BUSY}"),
        "findings by agent and rule": findings(f"agent_id={BUSY}&rule=imds-access"),
        "search, one hit": findings("q=drop.example"),
        "search, an address": findings("q=10.30.3.77"),
        "search, common words": findings("q=internal+host"),
        "search, two letters": findings("q=zz"),
        "agents": ["/profiles?limit=50"],
        "the busiest agent": [f"/profiles/{BUSY}", *incidents(f"agent_id={BUSY}")],
        "shared": ["/shared?limit=50"],
        "/findings, the oldest by rule": ["/findings?rule=exfil-chain"],
        "/findings, the oldest by address": [f"/findings?agent={THIEF}"],
        "/incidents": ["/incidents"],
    }


def cpu_milliseconds(pid: int) -> float:
    return sum(int((task / "schedstat").read_text().split()[0]) for task in Path(f"/proc/{pid}/task").iterdir()) / 1e6


def milliseconds(pid: int, port: int, paths: list[str]) -> tuple[float, float]:
    """By the clock, and of egret's CPU, which tells more on a busy machine."""
    cpu, began = cpu_milliseconds(pid), time.perf_counter()
    for path in ("/status", *paths):
        status, body, _ = get(port, path)
        assert status == 200, body
    return 1000 * (time.perf_counter() - began), cpu_milliseconds(pid) - cpu


def time_views(pid: int, port: int, requests: dict[str, list[str]], runs: int) -> None:
    for name, paths in requests.items():
        times, cpu = zip(*(milliseconds(pid, port, paths) for _ in range(runs)))
        late = "  TOO SLOW" if statistics.median(times) > TARGET_MILLISECONDS else ""
        figures = f"{statistics.median(times):5.0f} ms, at worst {max(times):5.0f}"
        print(f"{name:33} {figures}; {statistics.median(cpu):4.0f} ms of CPU{late}")


def views(runs: int) -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    state, config, empty, port = FOLDER / "views", FOLDER / "views.yaml", FOLDER / "empty.pcap", free_port()
    config.write_text(f"agents: [10.20.0.0/24, 10.30.0.0/16]\nstate: {{file_bytes: {8 << 30}, days: 3650}}\n")
    empty.write_bytes(Net().pcap())
    if not state.exists():
        fill(state, config)
    command: list[Any] = [EGRET[0], "-c", config, "-r", empty, "--state", state, "--status", str(port)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as egret:
        try:
            assert egret.stderr and any("still serving" in line for line in egret.stderr)
            print(f"{json.loads(get(port, '/findings/counts')[1])['total']:,} findings")
            time_views(egret.pid, port, requests_of_views(port), runs)
        finally:
            egret.terminate()
