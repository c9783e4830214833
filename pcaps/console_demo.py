"""Runs a Redis, three sensors on the samples and a console, until Ctrl-C. Usage: EGRET [PORT]"""

import os
import secrets
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

HERE = Path(__file__).parent
SENSORS: dict[str, list[str | Path]] = {
    "web-1": ["-r", HERE / "https.pcap", "--keylog", HERE / "https.keys"],
    "mail-2": ["-r", HERE / "mailed.pcap", "--keylog", HERE / "https.keys", "-c", HERE / "demo.yaml"],
    "research-3": ["-r", HERE / "day.pcap", "-c", HERE / "day.yaml"],
}


def main() -> None:
    egret, port = sys.argv[1], int(sys.argv[2]) if len(sys.argv) > 2 else 8080
    token = secrets.token_urlsafe(12)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), tempfile.TemporaryDirectory() as folder, ExitStack() as running:
        environment = os.environ | {"EGRET_REDIS_URL": f"unix://{folder}/redis", "EGRET_STATUS_TOKEN": token}

        def start(*words: str | Path) -> subprocess.Popen[bytes]:
            process = subprocess.Popen(words, env=environment, stdout=subprocess.DEVNULL)
            running.enter_context(process)
            running.callback(process.terminate)
            return process

        start("redis-server", "--port", "0", "--unixsocket", f"{folder}/redis", "--dir", folder, "--save", "")
        for number, (name, words) in enumerate(SENSORS.items(), 1):
            start(egret, *words, "--name", name, "--state", f"{folder}/{name}", "--evidence",
                  "--status", str(port + number))  # fmt: skip
        console = start(egret, "--console", "--state", f"{folder}/console", "--status", str(port))
        print(f"The console: http://127.0.0.1:{port}/#token={token}", flush=True)
        sys.exit(console.wait())


if __name__ == "__main__":
    main()
