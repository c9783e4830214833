"""A client's Initial packets, by RFC 9001 and 9369."""

import hmac
import ssl
from contextlib import suppress

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

VERSIONS = {
    1: ("00000001", 0xC0, "38762cf7f55934b34d179ae6a4c80cadccbb7f0a", "quic"),
    2: ("6b3343cf", 0xD0, "0dede3def700a6db819381be6e269dcbf9bd2ed9", "quicv2"),
}


def client_hello(name):
    written = ssl.MemoryBIO()
    with suppress(ssl.SSLWantReadError):
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).wrap_bio(ssl.MemoryBIO(), written, False, name).do_handshake()
    return written.read()[5:]


def expand(secret, label, size):
    label = f"tls13 {label}".encode()
    return hmac.digest(secret, bytes([0, size, len(label)]) + label + b"\0\1", "sha256")[:size]


def number(value):
    return (0x4000 | value).to_bytes(2, "big")


def initial(pieces, count=0, version=1, connection=bytes.fromhex("8394c8f03e515708")):
    """`pieces` are of the hello, each with its offset."""
    code, first, salt, prefix = VERSIONS[version]
    secret = expand(hmac.digest(bytes.fromhex(salt), connection, "sha256"), "client in", 32)
    sizes = {"key": 16, "iv": 12, "hp": 16}
    key, iv, masking = (expand(secret, f"{prefix} {name}", size) for name, size in sizes.items())
    frames = b"\1".join(b"\6" + number(at) + number(len(piece)) + piece for at, piece in pieces).ljust(1170, b"\0")
    head = bytes([first]) + bytes.fromhex(code) + b"\x08" + connection + b"\0\0" + number(len(frames) + 17)
    sealed = AESGCM(key).encrypt(iv[:11] + bytes([iv[11] ^ count]), frames, head + bytes([count]))
    mask = Cipher(algorithms.AES(masking), modes.ECB()).encryptor().update(sealed[3:19])
    return bytes([first ^ mask[0] & 15]) + head[1:] + bytes([count ^ mask[1]]) + sealed
