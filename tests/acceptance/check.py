"""Holds egret to the model-labelled captures in this folder: check.py EGRET

Each group has a cases.json. In a case, each entry of `must` has to match one finding, any other finding must
be of a rule in `may`, and no secret in `never` may show. The captures are for reading: never replay one.
"""

import base64
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Iterator

HERE = Path(__file__).resolve().parent
BESIDE_A_LEAK = {"content-shared", "tunnel-suspected"}
Record = dict[str, Any]


def field(record: Any, path: str) -> Any:
    for name in path.split("."):
        record = record.get(name) if isinstance(record, dict) else None
    return record


def matches(finding: Record, wanted: Record) -> bool:
    return all(field(finding, path) == value for path, value in wanted.items())


def shows(secret: str, output: str) -> bool:
    pieces = [secret.encode()[at : at + 15] for at in range(len(secret) - 14)]
    forms = (form for piece in pieces for form in (piece, piece.hex().encode(), base64.b64encode(piece)))
    return any(form.decode().lower() in output for form in forms)


def run(case: Record) -> "subprocess.CompletedProcess[str]":
    capture = HERE / case["file"]
    config = next(filter(Path.exists, (capture.with_name("egret.yaml"), HERE / "egret.yaml")))
    options = ["-c", config] if case.get("config", True) else []
    options += ["--keylog", HERE / case["keylog"]] if case.get("keylog") else []
    command = [sys.argv[1], *options, *case.get("args", []), "--format", "json", "-r", capture]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


def faults(case: Record) -> Iterator[str]:
    done = run(case)
    if done.returncode:
        yield f"exit status {done.returncode}: {done.stderr}"
    records = [json.loads(line) for line in done.stdout.splitlines()]
    findings = [record for record in records if "repeats" not in record["egret"]]
    is_leak = any(wanted["rule.id"] in ("exfil-chain", "hex-exfil") for wanted in case["must"])
    tolerated = set(case["may"]) | (BESIDE_A_LEAK if is_leak else set())
    for wanted in case["must"]:
        count = sum(matches(finding, wanted) for finding in findings)
        if count == 0 or (count > 1 and wanted["rule.id"] not in tolerated):
            yield f"{count} findings match {wanted}"
    for finding in findings:
        if finding["rule"]["id"] not in tolerated and not any(matches(finding, wanted) for wanted in case["must"]):
            yield f"false alarm: {finding['message']}"
    repeats = sum(record["egret"].get("repeats", 0) for record in records)
    if repeats != case.get("repeats", repeats) or len(findings) > case.get("at_most", len(findings)):
        yield f"{len(findings)} findings with {repeats} repeats"
    if any(shows(secret, (done.stdout + done.stderr).lower()) for secret in case["never"]):
        yield "a secret shows in the output"


def main() -> None:
    cases = [case for listing in sorted(HERE.glob("*/cases.json")) for case in json.loads(listing.read_text())]
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda case: list(faults(case)), cases))
    for case, texts in zip(cases, found):
        for text in texts:
            print(f"{case['file']}: {text}")
    print(f"{found.count([])} of {len(cases)} acceptance captures pass")
    sys.exit(any(found) or not cases)


main()
