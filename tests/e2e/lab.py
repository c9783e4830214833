"""Test hosts in network namespaces of their own, with no route out."""

import itertools
import os
import subprocess
from pathlib import Path

NUMBERS = itertools.count()
MOCK = """
import http.server, ssl, sys
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.send_response(200)
        self.send_header("Content-Length", str(len(sys.argv[3])))
        self.end_headers()
        self.wfile.write(sys.argv[3].encode())
    do_POST = do_GET
    def log_message(self, *args): pass
http.server.socket.getfqdn = lambda name: name
server = http.server.ThreadingHTTPServer((sys.argv[1], int(sys.argv[2])), Handler)
if sys.argv[4:]:
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(sys.argv[4])
    tls.maximum_version = ssl.TLSVersion.TLSv1_2 if sys.argv[5] == "1.2" else ssl.TLSVersion.TLSv1_3
    if sys.argv[5] == "retry":
        tls.set_ecdh_curve("secp384r1")
    server.socket = tls.wrap_socket(server.socket, server_side=True)
print(flush=True)
server.serve_forever()
"""


class Host:
    def __init__(self):
        self.name = f"egret-{os.getpid()}-{next(NUMBERS)}"
        self.prefix = ["nsenter", f"--net=/run/netns/{self.name}", "env", "NO_PROXY=*", "no_proxy=*"]
        self.children = []
        subprocess.run(["ip", "netns", "add", self.name], check=True)
        self.sh("ip link set lo up")

    def run(self, *args, check=True):
        done = subprocess.run([*self.prefix, *map(str, args)], capture_output=True, text=True, timeout=120)
        assert not check or done.returncode == 0, done.stderr
        return done

    def sh(self, script):
        return self.run("sh", "-ec", script).stdout

    def python(self, script, *args):
        return self.run("/usr/bin/python3", "-c", script, *args).stdout

    def spawn(self, *args):
        self.children.append(subprocess.Popen([*self.prefix, *map(str, args)], stdout=subprocess.PIPE))
        return self.children[-1]

    def serve(self, address, port, body="ok", tls=()):
        """`tls` is a certificate's file, and 1.2, 1.3 or retry."""
        assert self.spawn("/usr/bin/python3", "-c", MOCK, address, port, body, *tls).stdout.readline()

    def link(self, name, other, other_name):
        self.sh(f"ip link add {name} type veth peer name {other_name} netns {other.name}; ip link set {name} up")
        other.sh(f"ip link set {other_name} up")


class Hosts:
    def __init__(self):
        self.made = []

    def add(self):
        self.made.append(Host())
        return self.made[-1]

    def close(self):
        for host in self.made:
            for child in host.children:
                child.kill()
                child.communicate()
            subprocess.run(["ip", "netns", "delete", host.name], check=True)


class MirrorLab:
    """An agent, a service and an outside host on a bridge, whose ports tc mirrors to a sensor."""

    AGENT, SERVICE, OUTSIDE = "10.99.0.2", "10.99.0.3", "198.51.100.2"

    def __init__(self, hosts, vxlan=False):
        self.switch, self.sensor, self.agent, self.service, self.outside = (hosts.add() for _ in range(5))
        self.switch.sh("ip link add br0 type bridge; ip link set br0 up")
        self.switch.link("span", self.sensor, "mon0")
        if vxlan:
            self.sensor.sh("ip address add 10.98.0.2/30 dev mon0; ip link set mon0 mtu 9000")
            self.switch.sh(
                "ip address add 10.98.0.1/30 dev span; ip link set span mtu 9000;"
                "ip link add vx type vxlan id 42 remote 10.98.0.2 dstport 4789; ip link set vx mtu 1500 up"
            )
        places = [(self.agent, self.AGENT), (self.service, self.SERVICE), (self.outside, self.OUTSIDE)]
        for n, (host, address) in enumerate(places):
            self.switch.link(f"p{n}", host, "eth0")
            host.sh(
                f"ip address add {address}/32 dev eth0;"
                "ip route add 10.99.0.0/24 dev eth0; ip route add 198.51.100.0/24 dev eth0"
            )
            self.switch.sh(
                f"ip link set p{n} master br0; tc qdisc add dev p{n} ingress;"
                f"tc filter add dev p{n} ingress protocol all u32 match u32 0 0"
                f" action mirred egress mirror dev {'vx' if vxlan else 'span'}"
            )


class Cgroup:
    """One of the test's own."""

    def __init__(self):
        mounts = subprocess.run(["findmnt", "-nt", "cgroup2", "-o", "TARGET"], capture_output=True, text=True).stdout
        self.path = Path(mounts.split()[0], f"egret-{os.getpid()}-{next(NUMBERS)}")
        (self.path / "inner").mkdir(parents=True)

    def close(self):
        (self.path / "inner").rmdir()
        self.path.rmdir()
