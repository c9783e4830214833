"""Measurements on live links, between test hosts in namespaces of their own. They need root."""

import json
import os
import re
import shutil
import struct
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from typing import Any, Sequence

import wire
from lab import Hosts
from measure import EGRET, SURICATA, records, workload

SENDER, SENSOR = "10.98.0.1", "10.98.0.2"
SENSOR_MAC = "02:00:00:00:00:02"
MEGABYTES = 1000  # many times what the ring and the queue can absorb
RATES = (500, 750, 1000, 1250, 1500, 1750, 2000, 2500, 3000, 3500, 4000, 5000)
# The receiving side's stack runs on the sender's core, and would slow it down.
DROP_AFTER_CAPTURE = "table netdev sink { chain in { type filter hook ingress device mon0 priority 0; policy drop; }; }"


def wrap(frame: bytes) -> bytes:
    """The frame as the payload of a VXLAN packet from the sending test host to the sensor's."""
    udp = struct.pack("!4H", 50000, 4789, 16 + len(frame), 0) + b"\x08\0\0\0\0\0\1\0" + frame
    ethernet = bytes.fromhex(SENSOR_MAC.replace(":", "")) + b"\x02\0\0\0\0\x01\x08\0"
    return ethernet + wire.ip_packet(SENDER, SENSOR, 17, udp)


def write_wrapped(path: str) -> None:
    data = bytearray(workload("work", MEGABYTES).read_bytes())
    with open(path, "wb") as out:
        wire.write_pcap(out, ((wire.EPOCH, wrap(bytes(data[start + 16 : end]))) for start, end in records(data)))


def try_rate(sender: Any, sensor: Any, command: Sequence[Any], megabits: int, wrapped: str) -> tuple[int, int]:
    replay = ["taskset", "-c", "1", "tcpreplay", "--preload-pcap", "--intf1=out0", f"--mbps={megabits}", wrapped]
    with tempfile.NamedTemporaryFile("r") as log, open(log.name, "w") as sink:
        child = subprocess.Popen([*sensor.prefix, *command], stdout=sink, stderr=sink)
        time.sleep(4 if "suricata" in command else 1)
        (reached,) = re.findall(r"(\d+)\.\d+ Mbps", sender.run(*replay).stdout)
        time.sleep(2)
        child.terminate()
        child.wait()
        text = log.read()
    if not re.search(r"\d{6} packets|packets: \d{6}", text):
        sys.exit(f"{command[3]} saw no traffic: {text[-500:]}")
    drops = re.findall(r"(?:drops|dropped by the kernel or the interface|the analysis was behind): (\d+)", text)
    return int(reached), sum(map(int, drops))


def highest_rates(_: int) -> None:
    suricata = [*SURICATA, "--af-packet=mon0", "--set", "logging.default-log-level=notice"]
    one, two = ["taskset", "-c", "0"], ["taskset", "-c", "0-1"]  # the second core is the sender's too
    commands = {
        "egret": [*one, *EGRET, "-i", "mon0"],
        "suricata": [*one, *suricata],
        "egret, 2 threads": [*two, *EGRET, "-i", "mon0", "--threads", "2"],
        "suricata, 2 threads": [*two, *suricata, "--set", "af-packet.0.threads=2"],
    }
    with closing(Hosts()) as hosts, tempfile.NamedTemporaryFile(dir=workload("work", MEGABYTES).parent) as wrapped:
        write_wrapped(wrapped.name)
        sender, sensor = hosts.add(), hosts.add()
        sender.link("out0", sensor, "mon0")
        sender.sh(f"ip address add {SENDER}/30 dev out0; ip link set out0 mtu 1580")
        sensor.sh(f"ip address add {SENSOR}/30 dev mon0; ip link set mon0 mtu 1580 address {SENSOR_MAC}")
        sensor.sh(f"nft '{DROP_AFTER_CAPTURE}'")
        for name, command in commands.items():
            for megabits in RATES if shutil.which(str(command[3])) else ():
                reached, drops = try_rate(sender, sensor, command, megabits, wrapped.name)
                is_sender_limit = reached < 0.9 * megabits
                print(f"live    {name:19} {reached:5} Mbit/s {drops:7} drops", "(the sender's limit)" * is_sender_limit)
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
