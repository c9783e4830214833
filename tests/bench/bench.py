"""Measures egret's speed and memory. docs/performance.md describes each part."""

import argparse
import json
import random
import shutil
import string
import struct
from pathlib import Path
from statistics import median
from typing import Any, Callable, Iterator, Sequence

import costly
import live
from floods import FLOODS, write_flood_then_leak
from make_capture import KINDS
from console import console
from measure import EGRET, FOLDER, SURICATA, TSHARK, measure, planted, records, take_turns, workload
from quality import quality
from traffic import SECRET, Net
from views import views


def peers(runs: int, kinds: Sequence[str]) -> None:
    """Suricata does not decrypt, so for TLS the peer is tshark."""
    for kind in kinds or ("work", "work-tls", "http", "mixed", "flows"):
        capture, own, peer = workload(kind), EGRET, [*SURICATA, "--runmode", "single"]
        if (keys := Path(f"{capture}.keys")).exists():
            own, peer = [*EGRET, "--keylog", keys], [*TSHARK, "-o", f"tls.keylog_file:{keys}"]
        name = str(peer[0])
        commands: dict[str, tuple[Sequence[Any], int]] = {"egret": (own, 1)}
        seconds = take_turns(commands | ({name: (peer, 1)} if shutil.which(name) else {}), capture, runs)
        if name in seconds:
            print(f"{kind:7} {seconds[name] / seconds['egret']:.1f} times {name}")


def threads(runs: int, kinds: Sequence[str]) -> None:
    commands = {"egret": (EGRET, 1), "egret --threads 2": ([*EGRET, "--threads", 2], 2)}
    for kind in kinds or ("work", "http"):
        one, two = take_turns(dict(commands), workload(kind), runs).values()
        print(f"{kind:7} two threads are {one / two:.2f} times one")


def worst(runs: int, kinds: Sequence[str]) -> None:
    for kind in kinds or ("base64", "single", "alike"):
        take_turns({"egret": (EGRET, 1)}, workload(kind), runs)


def typical_rule(n: int, rng: random.Random) -> dict[str, Any]:
    """In the proportions of the public rules for these categories: mostly lists of literals."""

    def words(start: str = "", end: str = "") -> list[str]:
        return [start + "".join(rng.choices(string.ascii_lowercase, k=9)) + end for _ in range(rng.randint(1, 20))]

    category, search = rng.choice(
        [
            ("proxy", {"c-uri|contains": words("/"), "cs-method": "GET"}),
            ("proxy", {"c-useragent": words("Mozilla/5.0 ", "*")}),
            ("proxy", {"cs-host|endswith": words(".", ".com")}),
            ("dns", {"query|contains": words()}),
            ("network_connection", {"DestinationHostname|endswith": words(end=".net"), "Initiated": "true"}),
        ]
    )
    if n % 25 == 0:
        category, search = "proxy", {"c-uri|re": f"/{words()[0]}[0-9]{{4}}\\.php"}
    detection = {"selection": search, "filter": {"dst_ip|cidr": "10.0.0.0/8"}, "condition": "selection and not filter"}
    return {"title": f"rule {n}", "logsource": {"category": category}, "detection": detection}


def sigma(runs: int) -> None:
    capture, rules, rng = workload("http"), FOLDER / "rules.yml", random.Random(1)
    rules.write_text("\n---\n".join(json.dumps(typical_rule(n, rng)) for n in range(100)))
    commands = {"egret": (EGRET, 1), "egret, 100 Sigma rules": ([*EGRET, "--sigma", rules], 1)}
    without, loaded = take_turns(dict(commands), capture, runs).values()
    print(f"http    the rules cost {100 * (loaded / without - 1):.0f}%")


def repeated(data: bytearray, times: int) -> Iterator[memoryview]:
    """The capture again and again, each time two minutes later, so that nothing folds."""
    starts = [start for start, _ in records(data)]
    for n in range(times):
        yield memoryview(data)[24 if n else 0 :]
        for start in starts:
            struct.pack_into("<I", data, start, struct.unpack_from("<I", data, start)[0] + 120)


def scale(runs: int) -> None:
    """The sizes take turns, since the machine's speed drifts."""
    captures = [workload("work", megabytes) for megabytes in (100, 1000)]
    turns = [[take_turns({"egret": (EGRET, 1)}, capture, 1)["egret"] for capture in captures] for _ in range(runs)]
    print(f"work    ten times the input takes {median(large / small for small, large in turns):.1f} times as long")
    capture = workload("http")
    for times in (1, 10):
        cost = measure([*EGRET, "-r", "-"], feed=repeated(bytearray(capture.read_bytes()), times))
        proved = f"{cost.proved} of {planted(capture) * times} proved"
        print(f"http    piped {times:2} times: {cost.cpu_seconds:6.2f} s of CPU {cost.megabytes:5.0f} MB, {proved}")


def floods(_: int) -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    capture = FOLDER / "flood.pcap"
    for flood in FLOODS:
        for size in (1, 2):
            write_flood_then_leak(flood, size, capture)
            cost = measure([*EGRET, "-r", capture])
            print(f"{flood.__name__:19} x{size} {cost.seconds:6.2f} s {cost.megabytes:5.0f} MB, {cost.proved} proved")
    capture.unlink()


def costs(_: int) -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    capture, other = FOLDER / "costly.pcap", "10.20.0.77"
    for pattern in costly.PATTERNS:
        size = capture.write_bytes(pattern(Net(), 10**6).read(agent=other).post(SECRET, agent=other).pcap()) / 1e6
        cost = measure([*EGRET, "-r", capture])
        print(f"{pattern.__name__:32} {cost.cpu_seconds / size:5.2f} s of CPU for each MB {cost.megabytes:5.0f} MB")
    capture.unlink()


def main() -> None:
    parts: dict[str, Callable[[int], None]] = {
        "peers": lambda runs: peers(runs, args.workload),
        "quality": quality,
        "threads": lambda runs: threads(runs, args.workload),
        "worst": lambda runs: worst(runs, args.workload),
        "sigma": sigma,
        "scale": scale,
        "views": views,
        "console": console,
        "floods": floods,
        "costs": costs,
        "live": live.highest_rates,
        "processes": live.process_share,
    }
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(parts)}; by default the first")
    parser.add_argument("--runs", type=int, default=5, help="for quality, the number of seeds")
    parser.add_argument("--workload", action="append", choices=KINDS, help="for peers, threads and worst; repeatable")
    args: argparse.Namespace = parser.parse_args()
    if unknown := set(args.parts) - set(parts):
        parser.error(f"no such part: {', '.join(unknown)}")
    for name in args.parts or ["peers"]:
        parts[name](args.runs)


main()
