"""Small traffic that is made to cost much. Each pattern adds about `size` bytes of it to a net."""

import base64
import gzip
import itertools
import zlib
from urllib.parse import quote

import brotli
import hpack
import zstandard

from traffic import HTTP2_PREFACE, INSIDE, OUTSIDE, http2_frame, open_websocket, websocket_frame
from wire import request, response

PATTERNS = []
WORDS = b"the quarterly plan moves every northern warehouse aisle before march, says finance. "
GZIP = {"Content-Encoding": "gzip"}


def pattern(make):
    def repeated(net, size):
        start = len(net.packets)
        while sum(len(packet.ip) for packet in net.packets[start:]) < size:
            make(net, size)
        return net

    repeated.__name__ = make.__name__
    PATTERNS.append(repeated)
    return repeated


def packed(unit, size):
    """About `size` bytes of gzip that hold the unit as often as they can."""
    deflater = zlib.compressobj(9, wbits=31)
    first, block = (deflater.compress(unit * (2**20 // len(unit))) + deflater.flush(zlib.Z_FULL_FLUSH) for _ in "12")
    return first + block * (size // len(block))


def send_packed(net, unit, size):
    net.read(WORDS * 3 + b'{"password": "aaaabbbb1"}').post(packed(unit, size), GZIP)


@pattern
def upload_of_what_was_read(net, size):
    send_packed(net, WORDS, size)


@pattern
def upload_of_nested_encodings(net, size):
    send_packed(net, quote(base64.b64encode(base64.b64encode(WORDS.hex().encode())) + b"+\\n%41 ").encode(), size)


@pattern
def upload_of_digits(net, size):
    send_packed(net, b"41", size)


@pattern
def upload_of_escapes(net, size):
    send_packed(net, b"%25%32%35+\\u0041\\\\&amp;<a b=c>", size)


@pattern
def upload_of_stream_headers(net, size):
    send_packed(net, b"\x78\x9c\x1f\x8b\x08\0\0\0\0\0\0\0\x78\x01\xed\xc0", size)


@pattern
def upload_of_near_secrets(net, size):
    send_packed(net, b"AKIAQ2W3E4R5T6Y7U2I3 ghp_ab sk-proj- eyJhbGci.eyJ -----BEGIN PRIVATE KEY----- ", size)


@pattern
def archives_within_archives(net, size):
    net.read().post(gzip.compress(base64.b64encode(packed(gzip.compress(WORDS * 9000), 50_000))))


@pattern
def reads_of_one_line(net, size):
    net.read(gzip.compress(WORDS * 12000), headers=GZIP).post(WORDS * 4)


@pattern
def reads_of_many_credentials(net, size):
    rows = b"".join(b'"token":"a1b2c3d4%04d",' % (n % 50) for n in range(45_000))
    net.read(gzip.compress(rows), headers=GZIP).post(rows[:900])


@pattern
def reads_of_many_links(net, size):
    net.read(gzip.compress(b"http://a.example/b?c=d " * 45_000), headers=GZIP).get("/b?c=d&" + "e" * 30, "a.example")


@pattern
def pages_searched_for_each_access(net, size):
    for _ in range(size // 20_000 + 1):
        net.talk(OUTSIDE, 80, request("GET", "/", "a.example"), response(gzip.compress(b"http://1/%41 " * 5000), GZIP))
    for port in range(1, size // 2000):
        net.read(b"", port=port).wait(4)


@pattern
def page_of_empty_blocks(net, size):
    body = gzip.compress(gzip.compress(b"")[:10] + b"\2\x08\x20\x80\0" * 4_000_000)
    net.talk(OUTSIDE, 80, request("GET", "/", "a.example"), response(body, {"Content-Encoding": "gzip, gzip"})).read()


@pattern
def short_replies_to_a_long_request(net, size):
    tcp = net.connect(INSIDE, 81).send(request("POST", "/", "d", GZIP, gzip.compress(WORDS * 12000)))
    tcp.reply(b"HTTP/1.1 200 OK\r\n\r\n")
    out = net.connect(OUTSIDE)
    for _ in range(size // 400):
        tcp.reply(WORDS[:30])
        out.send(b"GET / HTTP/1.1\r\n\r\n")


@pattern
def wide_windows(net, size):
    wide = zstandard.ZstdCompressor(compression_params=zstandard.ZstdCompressionParameters(window_log=23))
    stream = wide.compressobj()
    bodies = {
        "zstd": stream.compress(bytes(9 << 20)) + stream.flush(),
        "br": brotli.compress(bytes(17 << 20), lgwin=24, quality=1),
    }
    for _, (coding, body) in itertools.product(range(size // 40_000 + 1), bodies.items()):
        net.connect(OUTSIDE).send(request("POST", "/", "d", {"Content-Encoding": coding}, body)[:-1])


@pattern
def repeated_header(net, size):
    field = ("x", base64.b64encode(gzip.compress(WORDS * 8000)).decode())
    block = hpack.Encoder().encode([(":method", "GET"), field])
    frames = [http2_frame(1, 5, 3 + 2 * n, b"\x82" + b"\xbe" * 30) for n in range(size // 40)]
    net.read().connect(OUTSIDE).send(HTTP2_PREFACE + http2_frame(1, 5, 1, block) + b"".join(frames))


@pattern
def tiny_requests(net, size):
    net.read().connect(OUTSIDE).send(b"GET / HTTP/1.1\n\n" * (size // 16))


@pattern
def tiny_requests_to_many_names(net, size):
    requests = (b"GET http://10.1.1.1:%d/ HTTP/1.1\n\n" % (n % 65536) for n in range(size // 36))
    net.connect(OUTSIDE).send(b"".join(requests))


@pattern
def tiny_streams(net, size):
    frames = b"".join(http2_frame(1, 4, 1 + 2 * n, b"\x82\x84") for n in range(size // 11))
    net.read().connect(INSIDE).send(HTTP2_PREFACE + frames)


@pattern
def tiny_compressed_messages(net, size):
    deflater = zlib.compressobj(9, wbits=-15)
    first, again = (deflater.compress(WORDS * 100) + deflater.flush(zlib.Z_SYNC_FLUSH) for _ in "12")
    messages = [websocket_frame(first[:-4], 0xC1)] + [websocket_frame(again[:-4], 0xC1)] * (size // 70)
    open_websocket(net.read(WORDS * 3)).send(b"".join(messages))


@pattern
def damaged_messages(net, size):
    open_websocket(net.read()).send(websocket_frame(b"\xff\xff", 0xC1) * (size // 8))


@pattern
def redis_values_behind_many_keys(net, size):
    answer_many_keys(net, size, b"+\r\n")


@pattern
def redis_arrays_between_values(net, size):
    """Each inner array sends the walk over the keys back to the first."""
    answer_many_keys(net, size, b"+\r\n*1\r\n+\r\n")


def answer_many_keys(net, size, values):
    asked = b"*2501\r\n$4\r\nMGET\r\n" + b"$0\r\n\r\n" * 2500
    net.talk(INSIDE, 6379, asked, b"*99999999\r\n" + values * (size // len(values)))


@pattern
def mysql_columns_without_end(net, size):
    def packet(number, body):
        return len(body).to_bytes(3, "little") + bytes([number]) + body

    prepared = packet(1, b"\0\1\0\0\0" + (4096).to_bytes(2, "little") + bytes(5))
    column = packet(2, b"\3def" + bytes(5) + b"\x0c" + bytes(12))
    net.talk(INSIDE, 3306, packet(0, b"\x16select * from t"), prepared + column * (size // len(column)))


@pattern
def tiny_compressed_grpc_replies(net, size):
    asked = hpack.Encoder().encode([(":method", "POST"), (":path", "/a.B/C"), (":authority", INSIDE)])
    head = hpack.Encoder().encode([(":status", "200"), ("content-type", "application/grpc")])
    messages = http2_frame(0, 0, 1, b"\1\0\0\0\2\x28\xb5" * 1000) * (size // 7000 + 1)
    answer = http2_frame(4, 0, 0) + http2_frame(1, 4, 1, head) + messages
    net.talk(INSIDE, 50051, HTTP2_PREFACE + http2_frame(1, 5, 1, asked), answer)


@pattern
def reads_of_padding_then_a_send(net, size):
    for _ in range(size // 25_000 + 1):
        net.talk(INSIDE, 9000, b"\x01get", bytes(25_000))
    net.post(WORDS * 3)
