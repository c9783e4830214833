"""Real servers on loopback for findings to go to: Redis in each of its shapes, and rsyslog."""

import datetime
import ipaddress
import json
import signal
import subprocess

import pytest
import redis
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from support import ROOT, free_port, get, wait_for
from traffic import INSIDE, Net
from wire import ACK, RST, SYN, Tcp

VALKEY = ROOT / "build/heavy/valkey/bin"
BOTH = ["redis", pytest.param("valkey", marks=pytest.mark.heavy)]


class Certificate:
    """Without an issuer it is an authority."""

    def __init__(self, folder, name, issuer=None, hosts=("localhost", "127.0.0.1"), days=2):
        self.key = ec.generate_private_key(ec.SECP256R1())
        self.subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
        self.file, self.key_file = folder / f"{name}.pem", folder / f"{name}.key"
        now, signer = datetime.datetime.utcnow(), issuer or self
        names = [x509.IPAddress(ipaddress.ip_address(h)) if h[0].isdigit() else x509.DNSName(h) for h in hosts]
        made = (
            x509.CertificateBuilder(signer.subject, self.subject, self.key.public_key(), x509.random_serial_number())
            .not_valid_before(now - datetime.timedelta(9))
            .not_valid_after(now + datetime.timedelta(days))
            .add_extension(x509.BasicConstraints(not issuer, None), True)
            .add_extension(x509.SubjectAlternativeName(names), False)
            .sign(signer.key, hashes.SHA256())
        )
        pem = serialization.Encoding.PEM
        self.file.write_bytes(made.public_bytes(pem))
        self.key_file.write_bytes(
            self.key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        )

    def keys(self):
        return {"cert_file": str(self.file), "key_file": str(self.key_file)}


def holds(condition):
    """Waits for it, through the errors of servers that are still settling."""

    def attempt():
        try:
            return condition()
        except redis.RedisError:
            return False

    return wait_for(attempt, 120)


class Node:
    """A Redis or a Sentinel. The test speaks to it over a Unix socket, whatever its port demands."""

    def __init__(self, servers, program, *lines, certificate=None):
        self.program, self.port, self.folder = program, servers.port(), servers.folder()
        self.url = f"{'rediss' if certificate else 'redis'}://127.0.0.1:{self.port}"
        listening = [f"port {self.port}"]
        if certificate:
            listening = ["port 0", f"tls-port {self.port}", "tls-replication yes", "tls-cluster yes"]
            listening += [f"tls-cert-file {certificate.file}", f"tls-key-file {certificate.key_file}"]
            listening += [f"tls-ca-cert-file {servers.authority.file}"]
        usual = ["bind 127.0.0.1", f"dir {self.folder}", f"unixsocket {self.folder}/s", "logfile log"]
        if "sentinel" not in str(program):
            usual += ['save ""', "repl-diskless-sync-delay 0"]
        (self.folder / "conf").write_text("\n".join([*listening, *usual, *lines, ""]))
        self.client = redis.Redis(unix_socket_path=str(self.folder / "s"), decode_responses=True)
        self.client.response_callbacks.clear()
        self.do = self.client.execute_command
        servers.started.append(self)
        self.start()

    def start(self):
        self.process = subprocess.Popen([self.program, self.folder / "conf"])
        holds(lambda: self.do("PING"))

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stream(self, key="egret:findings"):
        return [fields[1] for _, fields in self.do("XRANGE", key, "-", "+")]

    def list(self, key="egret:list"):
        return self.do("LRANGE", key, 0, -1)

    def has_caught_up_with(self, primary):
        role = self.do("ROLE")
        return role[0] == "slave" and role[3] == "connected" and role[4] >= primary.do("ROLE")[1]

    def add_documented_user(self, heading="ACL SETUSER egret"):
        for line in (ROOT / "docs/redis.md").read_text().splitlines():
            if line.startswith(heading):
                self.do(*line.replace("PASSWORD", "hunter2").split())


class Rsyslog:
    """Writes each record's parsed parts as a line of JSON. Apart from TLS, its settings are the defaults."""

    TEMPLATE = "".join(
        f'property(outname="{name}" name="{name}" format="jsonf")'
        for name in "syslogfacility-text syslogseverity-text protocol-version hostname app-name msgid msg".split()
    )

    def __init__(self, servers, scheme, certificate=None, permitted=None, prefix=(), port=None):
        self.scheme, self.port, self.folder, self.prefix = scheme, port or servers.port(), servers.folder(), prefix
        self.url = f"{scheme}://127.0.0.1:{self.port}"
        module, files, driver = "imudp" if scheme == "udp" else "imtcp", "", ""
        if scheme == "tls":
            certificate = certificate or servers.certificate("rsyslog")
            files = (
                f'DefaultNetstreamDriverCAFile="{servers.authority.file}" '
                f'DefaultNetstreamDriverCertFile="{certificate.file}" '
                f'DefaultNetstreamDriverKeyFile="{certificate.key_file}"'
            )
            mode = f'"x509/name" PermittedPeer="{permitted}"' if permitted else '"anon"'
            driver = f'StreamDriver.Name="ossl" StreamDriver.Mode="1" StreamDriver.AuthMode={mode}'
        (self.folder / "conf").write_text(
            f'global(workDirectory="{self.folder}" {files})\n'
            f'module(load="{module}" {driver})\n'
            f'template(name="parts" type="list" option.jsonf="on") {{{self.TEMPLATE}}}\n'
            f'ruleset(name="egret") {{action(type="omfile" file="{self.folder}/records" template="parts")}}\n'
            f'input(type="{module}" address="127.0.0.1" port="{self.port}" ruleset="egret")\n'
        )
        (self.folder / "records").touch()
        servers.started.append(self)
        self.start()

    def start(self):
        self.process = subprocess.Popen(
            [*self.prefix, "/usr/sbin/rsyslogd", "-n", "-f", self.folder / "conf", "-i", "NONE"]
        )
        udp = self.scheme == "udp"
        listing = [*self.prefix, "ss", "-Hlnu" if udp else "-Hlnt", f"sport = :{self.port}"]
        wait_for(lambda: subprocess.run(listing, capture_output=True).stdout)

    def kill(self, how=signal.SIGKILL):
        self.process.send_signal(how)
        self.process.wait()

    def records(self, count):
        wait_for(lambda: (self.folder / "records").read_bytes().count(b"\n") >= count)
        return [json.loads(line) for line in (self.folder / "records").read_bytes().splitlines()]

    def messages(self, count):
        return [record["msg"] for record in self.records(count)]


class Servers:
    def __init__(self, factory):
        self.folder, self.started, self.ports = lambda: factory.mktemp("server"), [], set()
        self.authority = Certificate(self.folder(), "authority")
        self.trust = {"ca_file": str(self.authority.file)}

    def port(self):
        port = next(port for port in (free_port() for _ in range(100)) if port not in self.ports)
        self.ports.add(port)
        return port

    def certificate(self, name, **options):
        return Certificate(self.folder(), name, self.authority, **options)

    def redis(self, *lines, kind="redis", role="server", **options):
        assert kind == "redis" or VALKEY.exists(), "run ./dev test-heavy"
        return Node(self, f"redis-{role}" if kind == "redis" else VALKEY / f"valkey-{role}", *lines, **options)

    def sentinels(self, *lines, **options):
        """A primary, its replica, and two Sentinels that know of them and of each other."""
        primary = self.redis(**options)
        replica = self.redis(f"replicaof 127.0.0.1 {primary.port}", **options)
        holds(lambda: replica.has_caught_up_with(primary))
        watch = f"sentinel monitor main 127.0.0.1 {primary.port} 1", "sentinel failover-timeout main 5000"
        sentinels = [self.redis(*watch, *lines, role="sentinel", **options) for _ in range(2)]
        for each in sentinels:
            holds(lambda: each.do("SENTINEL", "SENTINELS", "main") and each.do("SENTINEL", "REPLICAS", "main"))
        return primary, replica, sentinels

    def cluster(self, size, **options):
        """The first two nodes have the slots: the stream's, and the list's. Any others have none."""
        buses = [self.port() for _ in range(size)]
        nodes = [self.redis("cluster-enabled yes", f"cluster-port {bus}", **options) for bus in buses]
        stream, listed = (nodes[0].do("CLUSTER", "KEYSLOT", key) for key in ("egret:findings", "egret:list"))
        low, high = (nodes[0], nodes[1]) if stream < listed else (nodes[1], nodes[0])
        low.do("CLUSTER", "ADDSLOTSRANGE", 0, min(stream, listed))
        high.do("CLUSTER", "ADDSLOTSRANGE", min(stream, listed) + 1, 16383)
        for number, node in enumerate(nodes):
            node.id = node.do("CLUSTER", "MYID")
            node.do("CLUSTER", "SET-CONFIG-EPOCH", number + 1)
        for number, node in enumerate(nodes):
            for other in nodes[number + 1 :]:
                other.do("CLUSTER", "MEET", "127.0.0.1", node.port, buses[number])
        for node in nodes:
            holds(lambda: "cluster_state:ok" in node.do("CLUSTER", "INFO"))
            holds(lambda: all(other.id in node.do("CLUSTER", "NODES") for other in nodes))
        return nodes

    def close(self):
        for server in self.started:
            server.kill()


def refusals(count):
    """One finding for each, as soon as its second packet is read."""
    net = Net()
    for n in range(count):
        tcp = Tcp(net, f"10.30.{n // 250}.{n % 250 + 1}", INSIDE, 22)
        tcp.segment(True, SYN)
        tcp.segment(False, RST | ACK)
    return net


class Fed:
    """An egret that reads a pipe, and has as many findings as it is told to."""

    def __init__(self, start, write, config, most=1000, serves_status=True):
        self.data, self.total, self.port = refusals(most).pcap(), 0, free_port()
        self.step = (len(self.data) - 24) // most
        arguments = "-r", "-", "-c", write(json.dumps(config)), *(["--status", self.port] if serves_status else [])
        self.egret = start(*arguments, stdin=subprocess.PIPE)
        self.egret.process.stdin.write(self.data[:24])

    def feed(self, count):
        at = 24 + self.total * self.step
        self.total += count
        self.egret.process.stdin.write(self.data[at : at + count * self.step])
        self.egret.process.stdin.flush()
        wait_for(lambda: len(self.lines()) == self.total)
        return self

    def lines(self):
        return self.egret.out.read_text().split("\n")[:-1]

    def status(self, section="redis"):
        self.egret.said("status at")
        return json.loads(get(self.port, "/status")[1])[section]

    def delivered(self, section="redis"):
        wait_for(lambda: self.status(section)["delivered"] == self.total, 120)
        return self.status(section)
