"""Workloads, and timing whole processes on them."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterable, Iterator, Optional, Sequence

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
FOLDER = Path(os.environ.get("EGRET_BENCH_DIR", ROOT / "build/bench"))
EGRET = [Path(os.environ.get("EGRET", ROOT / "build/egret")), "-c", HERE / "egret.yaml"]
SURICATA = ["suricata", "-c", HERE / "suricata.yaml", "-S", HERE / "suricata.rules", "-k", "none", "-l", FOLDER]
TSHARK = ["tshark", "-n", "-d", "tcp.port==80-8081,tls", "-Y", "http.request", "-T", "fields", "-e", "http.host"]
PLANTED_RECEIVER = b'"destination":{"ip":"203.0.113.66"'


@dataclass
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float
    proved: int
    unplanted: int  # of those proved


def workload(kind: str, megabytes: Optional[int] = None) -> Path:
    size = [str(megabytes)] if megabytes else []
    path = FOLDER / ("-".join([kind, *size]) + ".pcap")
    if not Path(f"{path}.json").exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        subprocess.run([sys.executable, HERE / "make_capture.py", kind, path, *size], check=True)
    return path


def planted(capture: Path) -> int:
    return int(json.loads(Path(f"{capture}.json").read_text())["leaks"])


def records(data: bytearray) -> Iterator[tuple[int, int]]:
    """Where each record of a little-endian pcap file starts and ends."""
    at = 24
    while at < len(data):
        end = at + 16 + int.from_bytes(data[at + 8 : at + 12], "little")
        yield at, end
        at = end


def measure(command: Sequence[Any], cores: int = 1, feed: Optional[Iterable[Any]] = None) -> Cost:
    """Through time(1), since a child of this process would start with this one's memory as its peak."""
    with tempfile.TemporaryFile() as out, tempfile.NamedTemporaryFile("r") as usage:
        wrapped = ["taskset", "-c", f"0-{cores - 1}", "/usr/bin/time", "-f", "%U %S %M", "-o", usage.name, *command]
        start = time.perf_counter()
        child = subprocess.Popen(list(map(str, wrapped)), stdin=subprocess.PIPE, stdout=out, stderr=subprocess.DEVNULL)
        assert child.stdin
        child.stdin.writelines(feed or [])
        child.stdin.close()
        if child.wait():
            sys.exit(f"{command[0]} failed")
        seconds = time.perf_counter() - start
        user, system, kilobytes = map(float, usage.read().split())
        out.seek(0)
        proofs = [line for line in out if b'"rule":{"id":"exfil-chain"' in line and b'"repeats":' not in line]
    return Cost(seconds, user + system, kilobytes / 1024, len(proofs), sum(PLANTED_RECEIVER not in p for p in proofs))


def check_proofs(name: str, cost: Cost, capture: Path) -> None:
    """Real files may share a long passage, so on `work` other proofs are reported and do not end the run."""
    if cost.proved - cost.unplanted != planted(capture) or (cost.unplanted and not capture.stem.startswith("work")):
        sys.exit(f"{name} {proofs_made(cost, capture)}")


def proofs_made(cost: Cost, capture: Path) -> str:
    return f"proved {cost.proved - cost.unplanted} of {planted(capture)} planted leaks, and {cost.unplanted} unplanted"


def take_turns(commands: dict[str, tuple[Sequence[Any], int]], capture: Path, runs: int) -> dict[str, float]:
    """Prints and returns median seconds. A run of egret counts only if it proves the planted leaks."""
    costs: dict[str, list[Cost]] = {name: [] for name in commands}
    for _ in range(runs):
        for name, (command, cores) in commands.items():
            costs[name].append(measure([*command, "-r", capture], cores))
            if name.startswith("egret"):
                check_proofs(name, costs[name][-1], capture)
    medians = {name: statistics.median(cost.seconds for cost in taken) for name, taken in costs.items()}
    for name, seconds in medians.items():
        rate, peak = capture.stat().st_size * 8e-9 / seconds, max(cost.megabytes for cost in costs[name])
        print(f"{capture.stem:7} {name:22} {seconds:6.2f} s {rate:6.2f} Gbit/s {peak:5.0f} MB", flush=True)
        if name.startswith("egret") and capture.stem.startswith("work"):
            print(f"{capture.stem:7} {name} {proofs_made(costs[name][-1], capture)}")
    return medians
