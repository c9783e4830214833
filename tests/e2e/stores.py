"""Real data stores on loopback, and a relay that records what their clients say to them."""

import contextlib
import os
import random
import select
import shutil
import socket
import subprocess
import tempfile
import threading
from pathlib import Path

import support
from traffic import AGENT, INSIDE, Net
from wire import Tcp

AS_NOBODY = {"user": "nobody", "group": "nogroup"} if os.geteuid() == 0 else {}
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
FIRST = "Amara Bjørn Chloé Dmitri Esther Farid Grace Hiroshi Ingrid Jamal Katya Liam Mei Noor Oscar Priya".split()
LAST = "Okafor Lindqvist Moreau Volkov Levy Haddad Hopper Tanaka Berg Carter Petrova Walsh Chen Aziz Silva".split()
COLUMNS = "id, name, email, account, balance, score, password"
TABLE = (
    "CREATE TABLE people (id int, name text, email text, account bigint, balance decimal(12,2),"
    " score double precision, password text)"
)


def person(n):
    rng = random.Random(n)
    return {
        "id": n,
        "name": f"{rng.choice(FIRST)} {rng.choice(LAST)}{''.join(rng.sample('aeioulmnrst', 4))}",
        "email": f"{rng.choice(LAST).lower()}{rng.randrange(10**6)}@example.org",
        "account": rng.randrange(10**11, 10**12),
        "balance": rng.randrange(10**6, 10**8) / 100,
        "score": rng.randrange(10**7, 10**8) / 1000,
        "password": "kT7" + "".join(rng.sample("abcdefghijkmnpqrstuvwxyz23456789", 9)),
    }


PEOPLE = [person(n) for n in range(600)]
INSERT = "INSERT INTO people VALUES " + ",".join(repr(tuple(row.values())) for row in PEOPLE)


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def folder_with_certificate():
    """Not under pytest's own folder, which only its user can enter: PostgreSQL refuses to be root."""
    folder = Path(tempfile.mkdtemp(prefix="egret-store-"))
    try:
        if AS_NOBODY:
            shutil.chown(folder, **AS_NOBODY)
        request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=db -keyout key -out cert"
        subprocess.run(request.split(), cwd=folder, check=True, **AS_NOBODY, **QUIET)
        yield folder
    finally:
        shutil.rmtree(folder)


@contextlib.contextmanager
def running(folder, command, is_ready):
    process = subprocess.Popen(command, cwd=folder, **AS_NOBODY, **QUIET)
    try:
        support.wait_for(lambda: process.poll() is not None or is_ready(), 120)
        assert process.poll() is None, command
        yield
    finally:
        process.terminate()
        process.wait(120)


def psql(port, *commands):
    options = [f"--command={command}" for command in commands]
    url = f"postgresql://app@127.0.0.1:{port}/postgres?sslmode=disable"
    return subprocess.run(["psql", "-X", url, *options], check=True, capture_output=True).stdout


def mariadb(port, *options):
    command = ["mariadb", "--no-defaults", "-h127.0.0.1", f"-P{port}", "-uapp", "--default-character-set=utf8mb4"]
    return subprocess.run([*command, "--skip-ssl", *options], check=True, capture_output=True).stdout


@contextlib.contextmanager
def postgres():
    programs, port = max(Path("/usr/lib/postgresql").glob("*/bin")), support.free_port()
    with folder_with_certificate() as folder:
        setup = [programs / "initdb", "--no-sync", "-Atrust", "-Uapp", "-EUTF8", "--no-locale", "data"]
        subprocess.run(setup, cwd=folder, check=True, **AS_NOBODY, **QUIET)
        command = [programs / "postgres", "-Ddata", "-F", "-l", "-h127.0.0.1", f"-p{port}", f"-k{folder}"]
        command += [f"--ssl_cert_file={folder}/cert", f"--ssl_key_file={folder}/key"]
        ready = ["pg_isready", "-q", "-h127.0.0.1", f"-p{port}", "-Uapp"]
        with running(folder, command, lambda: subprocess.run(ready).returncode == 0):
            psql(port, TABLE, INSERT)
            yield port


@contextlib.contextmanager
def mysql():
    port = support.free_port()
    with folder_with_certificate() as folder:
        command = ["/usr/sbin/mariadbd", "--no-defaults", f"--datadir={folder}", f"--socket={folder}/socket"]
        command += ["--bind-address=127.0.0.1", f"--port={port}", "--skip-grant-tables", "--skip-innodb"]
        command += ["--default-storage-engine=MyISAM", f"--ssl-cert={folder}/cert", f"--ssl-key={folder}/key"]
        with running(folder, command, lambda: is_listening(port)):
            mariadb(port, "-e", f"CREATE DATABASE shop CHARSET utf8mb4; USE shop; {TABLE}; {INSERT}")
            yield port


@contextlib.contextmanager
def redis():
    """Its plain port, and that of TLS."""
    port = support.free_port()
    tls_port = support.wait_for(lambda: (other := support.free_port()) != port and other)
    with folder_with_certificate() as folder:
        command = f"redis-server --bind 127.0.0.1 --port {port} --tls-port {tls_port} --tls-auth-clients no".split()
        command += ["--tls-cert-file", "cert", "--tls-key-file", "key", "--save", ""]
        with running(folder, command, lambda: is_listening(port) and is_listening(tls_port)):
            yield port, tls_port


class Recording:
    """Relays one connection. `turns` is what each side said, as [from_client, bytes]."""

    def __init__(self, server_port):
        self.server_port, self.turns = server_port, []
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.listener.settimeout(60)
        self.port = self.listener.getsockname()[1]
        self.thread = threading.Thread(target=self.relay, daemon=True)
        self.marked = 0

    def __enter__(self):
        self.thread.start()
        return self

    def __exit__(self, *failure):
        self.thread.join(0 if failure[0] else 60)
        self.listener.close()

    def relay(self):
        client, server = self.listener.accept()[0], socket.create_connection(("127.0.0.1", self.server_port))
        with client, server, contextlib.suppress(ConnectionError):
            while ready := select.select([client, server], [], [], 60)[0]:
                from_client, data = ready[0] is client, ready[0].recv(1 << 16)
                if not data:
                    return
                if len(self.turns) == self.marked or self.turns[-1][0] != from_client:
                    self.turns.append([from_client, b""])
                self.turns[-1][1] += data
                (server if from_client else client).sendall(data)

    def mark(self):
        """Where a capture that joins late begins."""
        self.marked = len(self.turns)

    def net(self, late=False, skip=0, lose=None, port=7000, **options):
        """`skip` bytes of the first turn are not captured. Nor is the segment that holds `lose`."""
        net = Net()
        tcp = Tcp(net, AGENT, INSIDE, port, **options)
        turns = self.turns[self.marked :] if late else self.turns
        if not late:
            tcp.open()
        for n, (from_client, data) in enumerate(turns):
            (tcp.send if from_client else tcp.reply)(data[0 if n else skip :])
        if lose:
            net.packets.remove(next(packet for packet in net.packets if lose in packet.ip))
        return net.wait(2)
