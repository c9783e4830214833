"""Live, more costly traffic than one core can analyse. It is wrapped in VXLAN for a test host."""

import base64
import gzip
import signal

import costly
import wire
from support import field
from traffic import AGENT, Net

SENDER, SENSOR, OTHER = "10.98.0.1", "10.98.0.2", "10.20.0.77"
LEAKS = 40
SEND = """
import socket, struct, sys
out, data, at = socket.socket(socket.AF_INET, socket.SOCK_DGRAM), open(sys.argv[1], "rb").read(), 24
for n in range(len(data)):
    if at == len(data):
        break
    size = struct.unpack_from("<I", data, at + 8)[0]
    out.sendto(b"\\x08\\0\\0\\0\\0\\0\\1\\0" + data[at + 16 : at + 16 + size], (sys.argv[2], 4789))
    at += 16 + size
"""


def test_the_culprit_loses_packets_and_the_other_agent_no_leak(hosts, start, write):
    sender, sensor, net = hosts.add(), hosts.add(), Net()
    sender.link("out0", sensor, "mon0")
    for host, name, address in ((sender, "out0", SENDER), (sensor, "mon0", SENSOR)):
        host.sh(f"ip address add {address}/30 dev {name}; ip link set {name} mtu 9000")
    packed = gzip.compress(costly.WORDS * 12000)
    for n in range(LEAKS):
        secret = b'{"password": "%s"}' % net.rng.randbytes(12).hex().encode()
        net.read(secret, port=9000 + n, agent=OTHER)
        for _ in range(80):
            net.talk("10.0.7.9", 80, wire.request("GET", "/", "d"), wire.response(packed, costly.GZIP))
        net.post(base64.b64encode(secret), agent=OTHER)
    config = write("agents: [10.20.0.0/24]\nlimits: {queue_bytes: 4MiB}")
    egret = start("-i", "mon0", "-c", config, "--filter", "udp", prefix=sensor.prefix).said("watching")
    egret.process.send_signal(signal.SIGSTOP)  # so that it all comes at once, however fast this machine is
    sender.python(SEND, write(net.pcap()), SENSOR)
    egret.process.send_signal(signal.SIGCONT)
    egret.found("exfil-chain", LEAKS)
    result = egret.stop()
    assert [field(f, "source.ip") for f in result.findings if f["rule"]["id"] == "exfil-chain"] == [OTHER] * LEAKS
    assert field(result.one("inspection-evaded"), "source.ip") == AGENT and "packets shed" in result.stderr
