"""The status server with slow clients, crowds and long lists."""

import json
import re
import select
import socket

import pytest

from support import free_port, get, wait_for
from test_redis import refusals, status_of

COUNT = 2500
HALF_A_REQUEST = b"GET /status HTTP/1.1\r\nHost: localhost\r\nX-Slow: "
HEALTH = b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"
LARGE = b"GET /findings?limit=1000 HTTP/1.1\r\nHost: localhost\r\n\r\n"


@pytest.fixture(scope="module")
def capture():
    return refusals(COUNT).pcap()


@pytest.fixture
def egret(start, write, capture):
    port = free_port()
    running = start("-r", write(capture), "--status", port).said("still serving")
    running.port = port
    yield running
    running.process.terminate()
    assert running.process.wait(60) == 0


@pytest.fixture
def connect(egret):
    opened = []

    def connect_and_send(data, source="127.0.0.1"):
        opened.append(socket.socket())
        opened[-1].setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        opened[-1].settimeout(60)
        opened[-1].bind((source, 0))
        opened[-1].connect(("127.0.0.1", egret.port))
        opened[-1].sendall(data)
        return opened[-1]

    yield connect_and_send
    for client in opened:
        client.close()


def is_cut(client):
    """Tells without reading."""
    poller = select.poll()
    poller.register(client, select.POLLRDHUP)
    return bool(poller.poll(0))


def cut_count(egret):
    return status_of(egret.port)["counters"]["limit_status_clients"]


def pages(port, path):
    found = []
    while path and len(found) < 100:
        status, body, headers = get(port, path)
        assert status == 200
        found.append(json.loads(body))
        path = headers["Link"] and re.fullmatch(r'<(/\S+)>; rel="next"', headers["Link"])[1]
    return found


def test_no_progress_extends_a_deadline(egret, connect):
    idle, head, deaf, sipping = connect(HEALTH), connect(HALF_A_REQUEST), connect(LARGE), connect(LARGE)
    body = connect(b"GET /status HTTP/1.1\r\nHost: localhost\r\nContent-Length: 1000000\r\n\r\n")

    def all_are_cut():
        for step in (lambda: head.send(b"x"), lambda: body.send(b"x"), lambda: sipping.recv(256)):
            try:
                step()
            except ConnectionError:
                pass
        return all(map(is_cut, (idle, head, body, deaf, sipping)))

    wait_for(all_are_cut)
    assert cut_count(egret) == 4  # the idle one lost nothing


@pytest.mark.parametrize("sent", [b"", HALF_A_REQUEST, LARGE], ids=["silent", "unfinished", "deaf"])
def test_a_crowd_at_the_probes_own_address_gives_way(sent, egret, connect):
    crowd = [connect(sent) for _ in range(400)]
    assert get(egret.port, "/healthz")[:2] == (200, "ok\n")
    wait_for(lambda: sum(map(is_cut, crowd)) >= 400 - 128)
    assert get(egret.port, "/healthz")[0] == 200
    assert not all(map(is_cut, crowd)), "the answer had to wait for the deadline"
    assert cut_count(egret) >= 400 - 128


def test_a_crowd_pushes_out_its_own_first_and_the_total_is_capped(egret, connect):
    other = connect(HALF_A_REQUEST, "127.0.0.2")
    crowd = [connect(HALF_A_REQUEST, "127.0.0.3") for _ in range(300)]
    assert cut_count(egret) == 300 - 128 and is_cut(crowd[0]) and not is_cut(crowd[-1])
    other.sendall(b"x\r\n\r\n")
    assert other.recv(12) == b"HTTP/1.1 200"
    crowd += [connect(HALF_A_REQUEST, f"127.0.1.{n % 100 + 1}") for n in range(300)]
    assert get(egret.port, "/healthz")[0] == 200
    assert sum(not is_cut(client) for client in crowd) == 255


def test_unread_answers_are_held_only_up_to_16_mib(egret, connect):
    size = len(get(egret.port, "/findings?limit=1000")[1])
    crowd = [connect(LARGE) for _ in range(40)]
    wait_for(lambda: len(select.select(crowd, [], [], 0)[0]) == 40)
    cut = cut_count(egret)
    assert 16 * 2**20 - 2 * size < (40 - cut) * size <= 16 * 2**20
    wait_for(lambda: sum(map(is_cut, crowd)) == cut)


def test_it_stops_cleanly_with_requests_waiting_their_turn(egret, connect):
    for _ in range(100):
        connect(b"GET /agents HTTP/1.1\r\nHost: localhost\r\n\r\n")
    egret.process.terminate()
    assert egret.process.wait(60) == 0


def test_pages_of_findings_join_up_and_keep_their_filters(egret):
    printed = [json.loads(line) for line in egret.out.read_text().splitlines()][::-1]
    found = pages(egret.port, "/findings?limit=1000")
    assert list(map(len, found)) == [1000, 1000, 500] and sum(found, []) == printed
    found = pages(egret.port, "/findings?agent=10.30.3.0%2F24&rule=internal-access&level=low&limit=125")
    assert list(map(len, found)) == [125, 125]
    assert sum(found, []) == [each for each in printed if each["source"]["ip"].startswith("10.30.3.")]
    assert len(pages(egret.port, "/findings")) == 25 and pages(egret.port, "/findings?limit=0") == [[]]


def test_pages_of_agents_join_up(egret):
    assert len(pages(egret.port, "/agents")) == len(pages(egret.port, "/findings?limit=5000")) == 1
    found = pages(egret.port, "/agents?limit=1000")
    assert list(map(len, found)) == [1000, 1000, 500]
    assert [each["ip"] for each in sum(found, [])] == [f"10.30.{n // 250}.{n % 250 + 1}" for n in range(COUNT)]
    assert list(map(len, pages(egret.port, "/agents?after=10.30.9.0&limit=125"))) == [125, 125]
    assert pages(egret.port, "/agents?limit=0") == [[]]
    wrong = "/agents?after=x", "/agents?limit=x", "/findings?before=x"
    assert [get(egret.port, path)[0] for path in wrong] == [400] * 3
