"""Runs an egret that was built to record a profile: train.py EGRET

The workloads have a seed that no benchmark uses, and the samples add what they lack.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from measure import HERE, ROOT

SEED = "1009"
MEGABYTES = {"work": 60, "work-tls": 20, "http": 40, "mixed": 40, "flows": 8, "alike": 10, "base64": 10}


def analyse(egret: str, capture: Path, keylog: Path, *options: str) -> None:
    keys = ["--keylog", str(keylog)] if keylog.exists() else []
    command = [egret, "-c", str(HERE / "egret.yaml"), "-r", str(capture), *keys, *options]
    subprocess.run(command, check=True, capture_output=True)


def main(egret: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for kind, size in MEGABYTES.items():
            capture = Path(folder, kind)
            subprocess.run([sys.executable, HERE / "make_capture.py", kind, capture, str(size), SEED], check=True)
            analyse(egret, capture, Path(f"{capture}.keys"))
        analyse(egret, Path(folder, "work"), Path(folder, "work.keys"), "--threads", "2")
    for sample in sorted((ROOT / "pcaps").glob("*.pcap")):
        analyse(egret, sample, sample.with_suffix(".keys"))


main(sys.argv[1])
