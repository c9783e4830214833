"""Real TLS between two OpenSSL ends in memory, written into a TCP conversation. Nothing here opens a socket."""

from __future__ import annotations

import ssl
import subprocess
import tempfile
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from wire import Tcp


@lru_cache(maxsize=None)
def certificate() -> bytes:
    """With its key, and made for this run."""
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -keyout -"
    return subprocess.run(command.split(), capture_output=True, check=True).stdout


class Tls:
    """The contexts of both ends. The client's writes a key log."""

    def __init__(self, keylog: Path, old_suite: str = "") -> None:
        self.client, self.server = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.client.check_hostname, self.client.verify_mode = False, ssl.CERT_NONE
        self.client.keylog_filename = str(keylog)
        with tempfile.NamedTemporaryFile() as file:
            Path(file.name).write_bytes(certificate())
            self.server.load_cert_chain(file.name)
            self.client.load_cert_chain(file.name)
            self.server.load_verify_locations(file.name)
        if old_suite:
            self.server.maximum_version = ssl.TLSVersion.TLSv1_2
            self.server.set_ciphers(old_suite)

    def over(self, tcp: Tcp | Session, name: str, resumed: Session | None = None) -> Session:
        return Session(self, tcp, name, resumed)


class Session:
    """Used as a Tcp is."""

    def __init__(self, tls: Tls, tcp: Tcp | Session, name: str, resumed: Session | None) -> None:
        self.tcp, self.up, self.down = tcp, [ssl.MemoryBIO(), ssl.MemoryBIO()], [ssl.MemoryBIO(), ssl.MemoryBIO()]
        earlier = resumed.client.session if resumed else None
        self.client: ssl.SSLObject = tls.client.wrap_bio(self.down[1], self.up[0], False, name, earlier)
        self.server = tls.server.wrap_bio(self.up[1], self.down[0], True)
        for end in (self.client, self.server) * 3:
            with suppress(ssl.SSLWantReadError):
                end.do_handshake()
            self.carry()

    def carry(self) -> Session:
        for (written, arriving), put in ((self.up, self.tcp.send), (self.down, self.tcp.reply)):
            if data := written.read():
                put(data)
                arriving.write(data)
        return self

    def send(self, data: bytes) -> Session:
        self.client.write(data)
        return self.carry()

    def reply(self, data: bytes) -> Session:
        self.server.write(data)
        return self.carry()

    def close(self) -> None:
        with suppress(ssl.SSLWantReadError):
            self.client.read()  # which takes the ticket for resuming
        self.tcp.close()
