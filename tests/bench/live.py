"""Measurements on live links, between test hosts in namespaces of their own. They need root."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from typing import Any, Sequence

from lab import Hosts
from measure import EGRET, SURICATA, records, workload

SENSOR = "10.98.0.2"
RATES = (250, 500, 750, 1000, 1500, 2000, 3000, 4000)
SENT_BYTES = 400 * 10**6  # six times either ring


def send(megabits: int) -> None:
    """Runs on the sending host. The frames go only as the payload of VXLAN packets to the sensor's."""
    with workload("http").open("rb") as capture:
        data = bytearray(capture.read(SENT_BYTES))
    frames = [b"\x08\0\0\0\0\0\1\0" + data[start + 16 : end] for start, end in records(data)][:-1]
    with socket.socket(type=socket.SOCK_DGRAM) as out:
        begun, sent = time.perf_counter(), 0
        for n, frame in enumerate(frames):
            sent += out.sendto(frame, (SENSOR, 4789))
            if n % 256 == 0:
                time.sleep(max(0, begun + sent * 8e-6 / megabits - time.perf_counter()))
        print(round(sent * 8e-6 / (time.perf_counter() - begun)))


def try_rate(sender: Any, sensor: Any, command: Sequence[Any], megabits: int) -> tuple[int, int]:
    with tempfile.NamedTemporaryFile("r") as log, open(log.name, "w") as sink:
        child = subprocess.Popen([*sensor.prefix, "taskset", "-c", "0", *command], stdout=sink, stderr=sink)
        time.sleep(4 if command[0] == "suricata" else 1)
        reached = int(sender.run("taskset", "-c", "1", sys.executable, __file__, megabits).stdout)
        time.sleep(1)
        child.terminate()
        child.wait()
        text = log.read()
    if not re.search(r"\d{6} packets|packets: \d{6}", text):
        sys.exit(f"{command[0]} saw no traffic: {text[-500:]}")
    return reached, sum(map(int, re.findall(r"(?:drops|dropped by the kernel or the interface): (\d+)", text)))


def highest_rates(_: int) -> None:
    suricata = [*SURICATA, "--af-packet=mon0", "--set", "logging.default-log-level=notice"]
    commands = {"egret": [*EGRET, "-i", "mon0"], "suricata": suricata}
    workload("http")
    with closing(Hosts()) as hosts:
        sender, sensor = hosts.add(), hosts.add()
        sender.link("out0", sensor, "mon0")
        sender.sh("ip address add 10.98.0.1/30 dev out0; ip link set out0 mtu 1580")
        sensor.sh(f"ip address add {SENSOR}/30 dev mon0; ip link set mon0 mtu 1580")
        for name, command in commands.items():
            for megabits in RATES if shutil.which(str(command[0])) else ():
                reached, drops = try_rate(sender, sensor, command, megabits)
                is_sender_limit = reached < 0.9 * megabits
                print(f"live    {name:9} {reached:5} Mbit/s {drops:7} drops", "(the sender's limit)" * is_sender_limit)
                if drops or is_sender_limit:
                    break


def process_share(_: int) -> None:
    clients = {
        "a new curl for each": "for n in $(seq 1000); do curl -s http://127.0.0.8/$n; done",
        "one Python process": f'{sys.executable} -c "import urllib.request as r\n'
        "for n in range(5000): r.urlopen('http://127.0.0.8/').read()\"",
    }
    with closing(Hosts()) as hosts:
        host = hosts.add()
        host.serve("127.0.0.8", 80)
        for name, script in clients.items():
            egret = host.spawn(EGRET[0], "-i", "lo", "--processes", "--status", 8080, "-o", os.devnull)
            time.sleep(1)
            host.sh(script)
            time.sleep(1)
            counters = json.loads(host.sh("curl -s http://127.0.0.1:8080/status"))["counters"]
            egret.terminate()
            egret.wait()
            print(f"process {name}: known for {counters['processes_found']} of {counters['flows']} connections")


if __name__ == "__main__":
    send(int(sys.argv[1]))
