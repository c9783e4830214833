"""What real clients read from real data stores is proved when it leaves."""

import asyncio
import base64
import io
import json
import pickle
import random
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor

import asyncpg
import grpc
import psycopg
import psycopg2
import pymysql
import pytest
import redis
from google.protobuf import struct_pb2, type_pb2

import stores
from stores import COLUMNS, PEOPLE, Recording
from support import CONFIG, ROOT, field
from traffic import AGENT, INSIDE, OUTSIDE, SECRET, Net, http2_frame
from wire import Tcp, request

# An allowed store gives no reason for suspicion, so only values, credentials and long passages count.
ALLOWED = CONFIG + f"  - {{to: {INSIDE}}}\n"
READ, UNREAD = PEOPLE[100:400], PEOPLE[500:]
QUERY = f"SELECT {COLUMNS} FROM people WHERE id >= 100 AND id < 400"
PREPARED = f"SELECT {COLUMNS} FROM people WHERE id >= $1 AND id < 400"
UNPARSED = "could not be followed, and were read raw"
PERL_CLIENT = ROOT / "tests/e2e/clients/prepared.pl"
TOKEN = "Zr8-wq2Lp0xV"


def column(name, rows=READ[-12:]):
    return "; ".join(f"next is {row[name]}" for row in reversed(rows)).encode()


def password(row=READ[-1]):
    return f"try {row['password']} there".encode()


LEAKS = {name: column(name) for name in ("email", "account", "balance", "score")} | {"password": password()}
VALUES = [name for name in LEAKS if name != "password"]


@pytest.fixture
def proves(analyse):
    def is_proved(net, body, *args):
        """Each body leaves in a capture of its own."""
        before = len(net.packets)
        result = analyse(net.post(body), *args, base=ALLOWED)
        del net.packets[before:]
        is_proved.stderr = result.stderr
        assert READ[-1]["password"] not in result.stdout and READ[-1]["email"] not in result.stdout
        return any(field(found, "egret.chain.origin").startswith(INSIDE) for found in result.findings)

    return is_proved


@pytest.fixture
def check(proves):
    def check_leaks(net, *args, leaks=LEAKS, is_whole=True):
        assert [name for name in leaks if not proves(net, LEAKS[name], *args)] == []
        assert not proves(net, json.dumps(UNREAD).encode() + COLUMNS.encode(), *args)
        assert not is_whole or UNPARSED not in proves.stderr

    return check_leaks


@pytest.fixture
def tls(tmp_path, monkeypatch):
    monkeypatch.setenv("SSLKEYLOGFILE", str(tmp_path / "keys"))
    context = ssl.create_default_context()
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context


@pytest.fixture(scope="module")
def postgres():
    with stores.postgres() as port:
        yield port


@pytest.fixture(scope="module")
def mysql():
    with stores.mysql() as port:
        yield port


@pytest.fixture(scope="module")
def cache():
    with stores.redis() as ports, redis.Redis(port=ports[0]) as client:
        for row in PEOPLE:
            client.hset(f"person:{row['id']}", mapping=row)
        client.mset({"app:db:password": TOKEN, "app:motto": "Slow-and-5teady", "big": b"filler " * 100_000})
        yield ports


def url(port, mode="disable"):
    return f"postgresql://app@127.0.0.1:{port}/postgres?sslmode={mode}"


def with_asyncpg(port, context=False):
    """The second time, a statement's rows come without their description."""

    async def fetch(talk):
        connection = await asyncpg.connect(url(talk.port), ssl=context)
        await connection.fetch(PREPARED, 1000)
        await connection.fetch("SELECT 1 AS a, 2 AS b, 3 AS c, 4 AS d, 5 AS e, 6 AS f, 7 AS g")
        talk.mark()
        await connection.fetch(PREPARED, 100)
        await connection.close()

    with Recording(port) as talk:
        asyncio.run(fetch(talk))
    return talk


def with_psycopg2(port, query=QUERY):
    with Recording(port) as talk:
        connection = psycopg2.connect(url(talk.port))
        connection.autocommit = True
        talk.mark()
        for asked in (f"SELECT 1 /* {'padding ' * 300} */", query):
            connection.cursor().execute(asked)
        connection.close()
    return talk


def with_pymysql(port, query=QUERY, **options):
    with Recording(port) as talk, pymysql.connect(host="127.0.0.1", port=talk.port, database="shop", **options) as db:
        talk.mark()
        for asked in (f"SELECT 1 /* {'padding ' * 300} */", query):
            db.cursor().execute(asked)
    return talk


def with_redis(port, ask=None, transaction=False, **options):
    with Recording(port) as talk:
        client = redis.Redis(host="127.0.0.1", port=talk.port, **options)
        client.ping()
        talk.mark()
        client.set("note", "padding " * 300)
        if ask:
            ask(client)
        else:
            pipeline = client.pipeline(transaction=transaction)
            for row in READ:
                pipeline.hgetall(f"person:{row['id']}")
            pipeline.execute()
        client.connection_pool.disconnect()
    return talk


def protobuf_people():
    """Any schema does, since the wire has none."""
    rows = struct_pb2.ListValue()
    rows.extend([row | {"account": str(row["account"])} for row in READ])
    return rows.SerializeToString()


def with_grpc(replies=None, compression=None, asked=b""):
    def answer(_request, _context):
        return iter(next(answers))

    answers = iter([[b"\x08\x01"], [b"\x08\x01"], replies or [protobuf_people()]])
    methods = {"List": grpc.unary_stream_rpc_method_handler(answer)}
    handler = grpc.method_handlers_generic_handler("shop.People", methods)
    server = grpc.server(ThreadPoolExecutor(1), [handler], compression=compression)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    options = [("grpc.enable_http_proxy", 0)]
    with Recording(port) as talk, grpc.insecure_channel(f"127.0.0.1:{talk.port}", options, compression) as channel:
        call = channel.unary_stream("/shop.People/List")
        list(call(b""))
        talk.mark()
        list(call(b"\x0a\x80\x13" + b"padding " * 304))
        list(call(asked))
    server.stop(0).wait()
    return talk


@pytest.fixture(scope="module", params=["postgresql", "mysql", "redis", "grpc"])
def talk(request, postgres, mysql, cache):
    record = {
        "postgresql": lambda: with_psycopg2(postgres),
        "mysql": lambda: with_pymysql(mysql),
        "redis": lambda: with_redis(cache[0]),
        "grpc": with_grpc,
    }
    made = record[request.param]()
    made.name = request.param
    return made


@pytest.mark.parametrize("mss", [1448, 7])
def test_rows_are_proved_however_they_are_cut(talk, check, mss):
    check(talk.net(mss=mss), leaks=LEAKS if mss > 7 else ["balance", "password"])


def test_access_names_the_protocol(talk, analyse):
    found = analyse(talk.net()).one("internal-access")
    assert field(found, "network.protocol") == talk.name.replace("grpc", "http")


@pytest.mark.parametrize("skip", [0, 1000], ids=["between queries", "within a query"])
def test_a_pooled_connection_is_joined_late(talk, check, skip):
    check(talk.net(late=True, skip=skip), is_whole=False)


def test_a_capture_starts_within_a_reply(talk, check):
    if talk.name == "grpc":
        pytest.skip("HTTP/2 is found again only at the start of a frame")
    talk = copy_of(talk)
    talk.marked = max(range(len(talk.turns)), key=lambda n: len(talk.turns[n][1]))
    check(talk.net(late=True, skip=5001), leaks=VALUES, is_whole=False)


def copy_of(talk):
    copy = Recording.__new__(Recording)
    copy.turns, copy.marked = [list(turn) for turn in talk.turns], talk.marked
    return copy


def test_a_gap_costs_only_its_own_rows(talk, check, proves):
    net = talk.net(lose=READ[150]["email"].encode())
    check(net, leaks=["email"] if talk.name == "grpc" else LEAKS, is_whole=False)
    assert proves(net, column("email", READ[20:32]))
    assert UNPARSED in proves.stderr


@pytest.mark.parametrize("seed", range(3))
def test_damage_hides_nothing_that_follows(talk, proves, seed):
    talk, rng = copy_of(talk), random.Random(seed)
    turn = next(turn for turn in talk.turns if READ[100]["email"].encode() in turn[1])
    at = turn[1].index(READ[100]["email"].encode()) + rng.randrange(100)
    turn[1] = turn[1][:at] + rng.randbytes(200) + turn[1][at + 200 :]
    assert proves(talk.net(), LEAKS["email"])


def test_psql_prints_a_table(postgres, proves):
    with Recording(postgres) as talk:
        table = stores.psql(talk.port, "SELECT lower(name), id FROM people LIMIT 20")
    assert proves(talk.net(), table)


def test_postgres_binary_rows_of_a_cached_statement(postgres, check):
    talk = with_asyncpg(postgres)
    check(talk.net())
    check(talk.net(late=True), leaks=VALUES)


def test_postgres_in_tls(postgres, check, proves, tls):
    net = with_asyncpg(postgres, tls).net()
    check(net, "--keylog", tls.keylog_filename)
    assert not proves(net, LEAKS["email"])


@pytest.mark.parametrize("binary", [False, True])
def test_postgres_pipeline_with_an_error(postgres, check, binary):
    with Recording(postgres) as talk, psycopg.connect(url(talk.port), autocommit=True) as db:
        with pytest.raises(psycopg.DataError), db.pipeline():
            db.execute("SELECT 1 / %s", [0])
            db.execute("SELECT 2")
        with db.pipeline():
            db.execute("SELECT 3")
            db.execute(PREPARED.replace("$1", "%s"), [100], binary=binary, prepare=True)
    check(talk.net())


@pytest.mark.parametrize(
    "source, options",
    [(f"({QUERY})", "text"), (f"({QUERY})", "csv"), ("(SELECT * FROM people WHERE id < 400)", "csv, HEADER")]
    + [(f"({QUERY})", "binary")],
)
def test_postgres_copy(postgres, check, source, options):
    with Recording(postgres) as talk:
        connection = psycopg2.connect(url(talk.port))
        connection.cursor().copy_expert(f"COPY {source} TO STDOUT (FORMAT {options})", io.BytesIO())
        connection.close()
    check(talk.net())


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize(
    "query, leak",
    [
        ("SELECT array_agg(account) FROM people", LEAKS["account"]),
        ("SELECT array_agg(email) FROM people", LEAKS["email"]),
        ("SELECT to_jsonb(people) FROM people WHERE id = 399", password()),
        ("SELECT convert_to(password, 'UTF8') AS api_token FROM people", password()),
        ("SELECT 'smtp_password' AS name, password AS value FROM people WHERE id = 399", password()),
        ("SELECT encode(('db_pass=' || password)::bytea, 'base64') FROM people WHERE id = 399", password()),
        ("SELECT md5('a')::uuid AS token", b"0cc175b9-c0f1-b6a8-31c3-99e269772661"),
    ],
    ids=["numbers", "texts", "jsonb", "bytea", "settings", "base64", "uuid"],
)
def test_postgres_types(postgres, proves, query, leak, binary):
    with Recording(postgres) as talk, psycopg.connect(url(talk.port), autocommit=True) as db:
        db.execute(query, binary=binary)
    assert proves(talk.net(), leak)


def test_only_a_password_column_holds_credentials(postgres, proves):
    net = with_psycopg2(postgres, "SELECT password AS nickname FROM people WHERE id = 399").net()
    assert not proves(net, password())


def test_what_the_query_said_is_no_read(postgres, proves):
    net = with_psycopg2(postgres, f"SELECT '{TOKEN}' AS password").net()
    assert not proves(net, TOKEN.encode())


def test_mysql_in_tls(mysql, check, tls):
    check(with_pymysql(mysql, ssl=tls).net(), "--keylog", tls.keylog_filename)


@pytest.mark.parametrize("option", ["--skip-compress", "--compress"])
def test_the_mariadb_client(mysql, check, option):
    with Recording(mysql) as talk:
        stores.mariadb(talk.port, option, "shop", "-e", f"SELECT 1; DO 2; {QUERY}")
    check(talk.net())


def test_mysql_without_eof_packets(mysql, check):
    flags = pymysql.constants.CLIENT.DEPRECATE_EOF | pymysql.constants.CLIENT.MULTI_STATEMENTS
    with Recording(mysql) as talk:
        with pymysql.connect(host="127.0.0.1", port=talk.port, database="shop", client_flag=flags) as db:
            # This client cannot read such results, so it only takes their packets.
            db._execute_command(pymysql.constants.COMMAND.COM_QUERY, f"SELECT 1 FROM people LIMIT 0; {QUERY}")
            packets = [db._read_packet().get_all_data() for _ in range(3 + 1 + 7 + len(READ) + 1)]
    assert [len(packet) for packet in packets if packet[0] == 0xFE] == [7, 7]
    check(talk.net())


def test_mysql_binary_rows(mysql, check):
    query = PREPARED.replace("$1", "?").replace("SELECT", "SELECT NULL, now(), curtime(), -id, curdate(),")
    with Recording(mysql) as talk:
        subprocess.run(["perl", PERL_CLIENT, str(talk.port), query, "999", "100"], check=True)
    assert str(READ[-1]["account"]).encode() not in b"".join(data for _, data in talk.turns)
    check(talk.net())
    check(talk.net(lose=READ[150]["email"].encode()), is_whole=False)


def test_redis_in_tls_and_a_transaction(cache, check, tls):
    check(with_redis(cache[1], transaction=True, ssl=True, ssl_cert_reqs=None).net(), "--keylog", tls.keylog_filename)


def test_resp3(cache, check):
    commands = "CLIENT TRACKING on\nGET seen\nSET seen 1\n" + "".join(f"HGETALL person:{row['id']}\n" for row in READ)
    with Recording(cache[0]) as talk:
        subprocess.run(["redis-cli", "-3", "-p", str(talk.port)], input=commands.encode(), check=True, **stores.QUIET)
    replies = b"".join(data for from_client, data in talk.turns if not from_client)
    assert b"%7\r\n" in replies and b">2\r\n" in replies
    check(talk.net(), leaks=["password"])


@pytest.mark.parametrize(
    "ask",
    [
        lambda client: [client.get("app:motto"), client.get("app:db:password")],
        lambda client: client.mget("missing", "app:motto", "app:db:password"),
        lambda client: client.pipeline().get("app:motto").keys("app:*").get("app:db:password").execute(),
        lambda client: client.pipeline(False).get("big").get("big").get("app:motto").get("app:db:password").execute(),
        lambda client: client.mget(*["app:motto"] * 1000, "app:db:password"),
    ],
    ids=["get", "mget", "transaction", "after a megabyte", "many keys"],
)
def test_a_redis_key_names_its_value(cache, proves, ask):
    net = with_redis(cache[0], ask).net()
    assert proves(net, f"use {TOKEN}".encode())
    assert not proves(net, b"Slow-and-5teady, app:motto, app:db:password")


@pytest.mark.parametrize("transaction", [False, True])
def test_a_redis_field_names_its_value_behind_keys_of_any_length(cache, proves, transaction):
    def ask(client):
        client.pipeline(transaction).hget("a", "motto").hget("settings:of:the:shop", "password").execute()

    with redis.Redis(port=cache[0]) as client:
        client.hset("a", "motto", "Slow-and-5teady")
        client.hset("settings:of:the:shop", "password", TOKEN)
    net = with_redis(cache[0], ask).net()
    assert proves(net, f"use {TOKEN}".encode()) and not proves(net, b"Slow-and-5teady, motto, password")


def test_binary_values_in_redis(cache, proves, check):
    picture = random.Random(1).randbytes(3000)
    with redis.Redis(port=cache[0]) as client:
        client.mset({"picture": picture, "pickle": pickle.dumps(READ[-1]), "json": json.dumps(READ[:20])})
    net = with_redis(cache[0], lambda client: client.mget("picture", "pickle", "json")).net()
    assert all(proves(net, leak) for leak in (base64.b64encode(picture), password(), column("email", READ[:12])))


def test_a_redis_reply_leaves_as_it_came(cache, proves):
    talk = with_redis(cache[0], lambda client: client.keys("person:[1-3]?"))
    assert proves(talk.net(), talk.turns[-1][1].hex().encode())


@pytest.mark.parametrize("compression", [grpc.Compression.Gzip, grpc.Compression.Deflate])
def test_compressed_grpc(check, compression):
    talk = with_grpc(compression=compression)
    assert not any(READ[-1]["email"].encode() in data for _, data in talk.turns)
    check(talk.net())
    check(talk.net(late=True), is_whole=False)


def test_a_grpc_stream_is_read_after_a_megabyte(proves):
    filler = type_pb2.Field(name="filler " * 100_000).SerializeToString()
    numbers = [type_pb2.Field(number=row["account"] % 10**9).SerializeToString() for row in READ]
    net = with_grpc([filler, filler, *numbers]).net()
    assert proves(net, " and ".join(str(row["account"] % 10**9) for row in READ[-12:]).encode())


def test_a_grpc_stream_is_joined_by_its_window_updates(proves):
    net = Net()
    tcp = Tcp(net, AGENT, INSIDE, 7000).send(http2_frame(8, 0, 0, (50_000).to_bytes(4, "big")))
    for row in READ[-12:]:
        message = type_pb2.Field(name=row["email"]).SerializeToString()
        tcp.reply(http2_frame(0, 0, 5, len(message).to_bytes(5, "big") + message))
    assert proves(net, LEAKS["email"])


def test_queries_to_an_outside_store_are_searched(postgres, mysql, cache, analyse):
    text = SECRET.decode()
    padded = type_pb2.Field(name=text + " " * 500).SerializeToString()
    for made in (
        with_psycopg2(postgres, f"SELECT '{text}'"),
        with_pymysql(mysql, f"SELECT '{text}'"),
        with_redis(cache[0], lambda client: client.set("loot", text)),
        with_grpc([b""], grpc.Compression.Deflate, padded),
    ):
        net = Net().read()
        tcp = net.connect(OUTSIDE, 7000)
        for from_client, data in made.turns:
            (tcp.send if from_client else tcp.reply)(data)
        assert field(analyse(net).one("exfil-chain"), "destination.port") == 7000


def test_http_behind_a_stores_opening_is_still_http(analyse):
    net = Net()
    net.connect(OUTSIDE).send(b"*1\r\n$4\r\nPING\r\n").send(request("GET", "/?data=" + "6162636465666768" * 3, "d"))
    assert field(analyse(net).one("hex-exfil"), "http.request.method") == "GET"


def test_each_answer_of_an_unknown_protocol_is_a_reply(proves):
    net = Net()
    tcp = net.connect(INSIDE, 11211)
    for n in range(3):
        tcp.send(b"get page%d\r\n" % n).reply(b"VALUE page 0 700000\r\n" + b"filler " * 100_000 + b"\r\nEND\r\n")
    tcp.send(b"get settings\r\n").reply(b"VALUE settings 0 84\r\n" + SECRET + b"\r\nEND\r\n")
    assert proves(net, json.loads(SECRET)["db_password"].encode())
