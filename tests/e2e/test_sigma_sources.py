"""Rules in the shapes that published ones have, against traffic that should fire them and traffic that should not."""

import hpack
import pytest

import wire
from sigma_rules import A, CNAME, MX, NULL, TXT, ask, labels, rule, strings, unanswered
from support import command
from traffic import AGENT, HTTP2_PREFACE, INSIDE, OUTSIDE, PROXY, Net, http2_frame
from wire import request, response

CALLER = "198.51.100.7"


def get(target="/", host="drop.example", headers=None, answer=response(), method="GET", body=b""):
    return lambda net, agent: net.talk(OUTSIDE, 80, request(method, target, host, headers, body), answer, agent=agent)


def raw(text):
    return lambda net, agent: net.talk(OUTSIDE, 80, text.encode() + b"\r\n\r\n", agent=agent)


def http2(*headers):
    block = hpack.Encoder().encode([(":method", "GET"), (":path", "/"), (":authority", "drop.example"), *headers])
    asked = HTTP2_PREFACE + http2_frame(4, 0, 0) + http2_frame(1, 5, 1, block)
    return lambda net, agent: net.connect(OUTSIDE, agent=agent).send(asked).close()


def proxied(target, host, method="GET"):
    return lambda net, agent: net.talk(PROXY, 3128, request(method, target, host), agent=agent)


def slow(status):
    def talk(net, agent):
        tcp = net.connect(OUTSIDE, agent=agent).send(request("GET", "/", "drop.example"))
        net.wait(9)
        tcp.reply(response(status=status)).close()

    return talk


def served(target, caller=CALLER, headers=None):
    return lambda net, agent: net.talk(agent, 8000, request("GET", target, "bot.example", headers), agent=caller)


def dns(name="a.example", *args, **options):
    return lambda net, agent: ask(net, name, *args, agent=agent, **options)


def tcp(port, server=OUTSIDE):
    return lambda net, agent: net.talk(server, port, b"hello\n", b"hi\n", agent=agent)


def syn(port):
    return lambda net, agent: unanswered(net, OUTSIDE, port, agent)


def udp(port, is_answer=False, peer=CALLER):
    def talk(net, agent):
        if is_answer:
            net.add(wire.udp_packet(peer, agent, port, 40000, net.rng.randbytes(9)), False)
        net.add(wire.udp_packet(agent, peer, 40000, port, net.rng.randbytes(9)))

    return talk


NO_AGENT, EMPTY_AGENT = raw("GET / HTTP/1.1\r\nHost: a"), raw("GET / HTTP/1.1\r\nHost: a\r\nUser-Agent:")
ADDRESS = (A, bytes([192, 0, 2, 9]))
ALIAS = (CNAME, b"\3cdn\xc0\x0c")
# The source, the detection, what fires it, and what nearly does.
CASES = [
    ("proxy", {"c-useragent": ""}, [EMPTY_AGENT, http2(("user-agent", ""))], [NO_AGENT, http2(), get()]),
    ("proxy", {"c-useragent": None}, [NO_AGENT, http2()], [EMPTY_AGENT, get()]),
    ("proxy", {"c-useragent|exists": True}, [EMPTY_AGENT, get()], [NO_AGENT]),
    ("proxy", {"cs-uri-query": ""}, [get("/a?")], [get("/a"), get("/a?b")]),
    ("proxy", {"c-uri-query": "*"}, [get("/a?"), get("/a?b")], [get("/a")]),
    ("proxy", {"c-uri-extension": None}, [get("/a.b/c")], [get("/a.b"), get("/a.")]),
    ("proxy", {"c-useragent": "b?t"}, [get(headers={"User-Agent": f"b{c}t"}) for c in "oø€😀"], [get()]),
    ("proxy", {"c-useragent": "*b??t"}, [get(headers={"User-Agent": "ab€øt"})], [get(headers={"User-Agent": "bøt"})]),
    ("proxy", {"c-uri": "/gate.php"}, [get("/gate.php"), proxied("http://a/gate.php", "a")], [get("/x/gate.php")]),
    ("proxy", {"cs-uri": ["/in.php", "/up?k=1"]}, [get("/in.php"), get("/up?k=1")], [get("/in.php?k=1")]),
    ("proxy", {"c-uri|startswith": "/api/"}, [get("/api/x")], [get("/x/api/"), get("/", "api")]),
    ("proxy", {"c-uri|re": "^/[a-z]{4}$"}, [get("/abcd")], [get("/abcde")]),
    (
        "proxy",
        {"c-uri|contains": "drop.example/raw/"},
        [get("/raw/1"), get("/raw/1", "drop.example.:80"), proxied("http://drop.example/raw/1", "b")],
        [get("/raw/1", "other.example")],
    ),
    ("proxy", {"c-uri|endswith": "\\?m=w"}, [get("/a?m=w")], [get("/a&m=w")]),
    ("proxy", {"c-uri-query|contains": "/owa/"}, [get("/owa/x"), get("/?u=/owa/")], [get("/", "owa")]),
    ("proxy", {"cs-uri-query|contains": "owa"}, [get("/?owa")], [get("/owa")]),
    ("proxy", {"cs-host": "a.example"}, [get("/", h) for h in ("A.example", "a.example:81", "a.example.")], [get()]),
    ("proxy", {"cs-host|endswith": ":8443"}, [get("/", "a:8443")], [get("/", "a:443")]),
    (
        "proxy",
        {"s": {"cs-host": "cdn.example"}, "f": {"c-uri|contains": "://cdn.example/"}, "condition": "s and not f"},
        [proxied("http://c2.example/", "cdn.example")],
        [proxied("http://cdn.example/", "cdn.example"), proxied("http://cdn.example/", "c2.example")],
    ),
    ("proxy", {"r-dns": "a.example"}, [proxied("http://a.example/", "b")], [proxied("http://b/", "a.example")]),
    ("proxy", {"cs-host": "a.example"}, [proxied("a.example:443", "a.example:443", "CONNECT")], [get()]),
    ("proxy", {"cs-cookie": "a=1; b=2"}, [http2(("cookie", "a=1"), ("cookie", "b=2"))], [http2(("cookie", "a=1"))]),
    ("proxy", {"sc-status": 200}, [slow("200 OK")], [slow("404 No")]),
    ("proxy", {"sc-status|neq": 404}, [slow("200 OK")], [slow("404 No")]),
    ("proxy", {"cs-method": "GET"}, [slow("200 OK")], [served("/")]),
    ("webserver", {"cs-uri-query|contains": "/cgi-bin/.%2e/"}, [get("/cgi-bin/.%2e/x")], [get("/cgi-bin/x")]),
    ("webserver", {"cs-uri-query|startswith": "cmd="}, [get("/a?cmd=id")], [get("/a?x&cmd=id")]),
    ("webserver", {"cs-uri-query|endswith": "/a.jsp?x=1"}, [get("/b/a.jsp?x=1")], [get("/b/a.jsp?x=2")]),
    (
        "webserver",
        {"k": ["UNION%20SELECT"], "f": {"sc-status": 404}, "condition": "k and not f"},
        [get("/?q=union%20select"), served("/?q=union%20select")],
        [get("/?q=union%20select", answer=response(status="404 No")), served("/?q=union")],
    ),
    ("webserver", {"|all": ['"POST /x HTTP/1.1"', 200]}, [get("/x", method="POST")], [get("/x")]),
    ("webserver", ["${jndi:"], [served("/", headers={"Referer": "${jndi:x}"})], [served("/${jndi:", INSIDE)]),
    (
        "webserver",
        {"c-ip": CALLER, "s-port": 8000, "cs-host": "bot.example"},
        [served("/"), served("/", INSIDE, {"X-Forwarded-For": CALLER})],
        [served("/", OUTSIDE)],
    ),
    (
        "zeek http",
        {"s": {"method": "PUT", "user_agent|contains": "requests"}, "f": {"id.resp_h|cidr": "10.0.0.0/8"}}
        | {"condition": "s and not f"},
        [get(method="PUT")],
        [get(), lambda net, agent: net.talk(INSIDE, 80, request("PUT", "/", "a"), agent=agent)],
    ),
    (
        "zeek http",
        {"s": {"uri": "/run", "status_code": 200}, "a": {"client_header_names|contains": "AUTHORIZATION"}}
        | {"e": {"request_body_len": 0}, "condition": "s and not a and not e"},
        [get("/run", method="POST", body=b"x")],
        [get("/run"), get("/run", method="POST"), get("/run", headers={"Authorization": "x"}, body=b"x")],
    ),
    (
        "zeek http",
        {"host|endswith": ".top", "resp_mime_types|contains": "dosexec", "response_body_len|gt": 1, "version": "1.1"},
        [get("/", "a.top:81", answer=response(b"MZ", {"Content-Type": "application/x-msdownload; a=b"}))],
        [get("/", "a.top")],
    ),
    ("zeek http", {"c-uri|endswith": ".exe", "c-useragent|contains": "python"}, [get("/a.exe")], [get("/a.exe.txt")]),
    (
        "dns",
        {"record_type": "TXT", "answer|contains": "IEX"},
        [dns("a.example", TXT, [(TXT, strings(b"v=1")), (TXT, strings(b"\0 I", b"EX (x)"))])],
        [dns("a.example", TXT, [(TXT, strings(b"I")), (TXT, strings(b"EX"))]), dns("iex.example", TXT)],
    ),
    ("dns", {"answer": "cdn.a.example"}, [dns("a.example", A, [ALIAS, ADDRESS])], [dns("b.example", A, [ALIAS])]),
    ("dns", {"answer": "mx.example"}, [dns("a", MX, [(MX, b"\0\1" + labels("mx.example"))])], [dns("mx.example")]),
    ("dns", {"answer": "a*b"}, [dns("a", NULL, [(NULL, b"a\0b")])], [dns("a", NULL, [(NULL, b"a\0b\0c")])]),
    ("dns", {"answer": None}, [dns(), dns("a", A, [(CNAME, b"\xc0\xff")])], [dns("a", TXT, [(TXT, b"\0")])]),
    ("dns", {"rcode": "NXDOMAIN", "parent_domain": "a.co.uk"}, [dns("x.y.a.co.uk", code=3)], [dns("x.a.co.uk")]),
    ("dns_query", {"QueryName|endswith": ".onion"}, [dns("a.onion", answers=None)], [dns("a.onion.example")]),
    (
        "dns_query",
        {"QueryStatus": 0, "QueryResults": "type:  5 cdn.a.example;::ffff:192.0.2.9;"},
        [dns("a.example", A, [ALIAS, ADDRESS])],
        [dns("a.example", A, [ADDRESS])],
    ),
    ("dns_query", {"QueryStatus": 9003}, [dns(code=3)], [dns(), dns(code=2)]),
    (
        "zeek dns",
        {"s": {"query|endswith": "pool.example"}, "x1": {"answers": "0.0.0.0"}, "x2": {"rejected": "true"}}
        | {"condition": "s and not 1 of x*"},
        [dns("pool.example", A, [ADDRESS])],
        [dns("pool.example", A, [ADDRESS, (A, bytes(4))]), dns("pool.example", code=5), dns()],
    ),
    (
        "zeek dns",
        {"z": {"Z": 0}, "x": [{"qtype_name": "MX"}, {"answers|endswith": "x"}], "condition": "not z and not x"},
        [dns(flags=0x0140)],
        [dns(), dns("a", MX, flags=0x0140)],
    ),
    ("zeek dns", {"rcode": 3, "qtype": 16, "id.resp_p": 53, "proto": "udp"}, [dns("a", TXT, code=3)], [dns(code=3)]),
    ("firewall", {"dst_port": [21, 23], "action": ["forward", "accept", 2]}, [tcp(23)], [syn(23), tcp(22)]),
    ("firewall", {"dst_port": 80, "blocked": "false"}, [get()], [syn(80), udp(80)]),
    ("firewall", {"action": "denied"}, [syn(445)], [tcp(445), udp(445)]),
    ("firewall", {"dst_port": 123, "proto": "udp"}, [udp(123)], [udp(123, is_answer=True), tcp(123)]),
    ("firewall", {"dst_port": 161}, [udp(161, peer=INSIDE)], [udp(161, True, INSIDE), udp(162, peer=INSIDE)]),
    ("firewall", {"dst_port": 53}, [dns()], [udp(54)]),
    (
        "network_connection",
        {"DestinationHostname": "a.example"},
        [get("/", "a.example."), proxied("http://a.example/", "b"), proxied("a.example:443", "b", "CONNECT")],
        [get(), dns()],
    ),
    ("network_connection", {"DestinationHostname": None}, [tcp(22)], [get(), udp(22)]),
]


@pytest.mark.parametrize("source, detection, hits, misses", CASES, ids=[f"{c[0]} {c[1]}"[:70] for c in CASES])
def test_a_rule_fires_on_its_traffic_and_on_no_other(source, detection, hits, misses, analyse, write):
    net, agents = Net(), [f"10.20.0.{n + 1}" for n in range(len(hits + misses))]
    for agent, talk in zip(agents, hits + misses):
        talk(net, agent)
    result = analyse(net, "--sigma", write(rule(detection, source)), "--threads", 3)
    assert "Sigma" not in result.stderr
    assert sorted(f["source"]["ip"] for f in result.findings if f["rule"]["id"] == "r") == agents[: len(hits)]
    assert [c for c in result.closings if c["rule"]["id"] == "r"] == []


def test_an_address_matches_in_any_spelling(analyse, write):
    net = Net().talk("2001:db8::1", 22, b"hello\n", agent="fd00:20::1")
    rules = write(rule({"DestinationIp": "2001:DB8:0:0:0:0:0:1"}, "network_connection"))
    assert analyse(net, "--sigma", rules).rules == ["r"]


def test_requests_to_an_agent_fold_by_caller_and_hide_secrets(analyse, write):
    net, token = Net(), "ghp_" + "aB3dE5fG7hJ9kL1mN2pQ4rS6tU8vW0xYz1C3"
    for caller in (CALLER, CALLER, CALLER, OUTSIDE):
        served("/admin?key=" + token, caller)(net, AGENT)
    result = analyse(net, "--sigma", write(rule({"cs-uri-stem": "/admin"}, "webserver")))
    assert [f["destination"]["ip"] for f in result.findings] == [CALLER, OUTSIDE]
    assert f"{AGENT} was called by {CALLER}:" in result.findings[0]["message"] and token not in result.stdout
    assert [c["egret"]["repeats"] for c in result.closings] == [2]


def test_a_datagram_flow_and_a_tunnels_proxy_are_each_one_event(analyse, write):
    net = Net()
    for _ in range(3):
        udp(123)(net, AGENT)
    tunnel = net.connect(OUTSIDE, 8080).send(request("CONNECT", "a.example:443", "a.example:443"))
    wire.tls_session(tunnel.reply(b"HTTP/1.1 200 OK\r\n\r\n"), "a.example", 9, 9)
    result = analyse(net, "--sigma", write(rule({"Initiated": True}, "firewall")))
    assert [f["egret"]["target"] for f in result.findings] == [f"{CALLER}:123", f"{OUTSIDE}:8080", "a.example:443"]
    assert result.closings == []


@pytest.mark.parametrize("threads", [1, 2, 3, 4])
def test_a_flow_between_two_agents_is_the_one_that_starts_it(threads, analyse, write):
    net = Net()
    for n in range(1, 9):
        udp(161, True, f"10.20.0.{n}")(net, f"10.20.0.{n + 100}")
    result = analyse(net, "--sigma", write(rule({"proto": "udp"}, "firewall")), "--threads", threads)
    assert sorted(f["source"]["ip"] for f in result.findings) == [f"10.20.0.{n}" for n in range(1, 9)]


NEVER = [
    ("proxy", "c-uri: drop.example/raw", "c-uri starts with a scheme or a slash"),
    ("proxy", "cs-host|contains: http://a.example", "cs-host is a bare name"),
    ("proxy", "c-uri-extension: .exe", "has no dot"),
    ("proxy", "c-uri-stem|contains: '/a\\?b'", "without the query"),
    ("webserver", "cs-uri-stem: admin.php", "from its first slash"),
    ("proxy", "cs-version: '1.1'", "like HTTP/1.1"),
    ("proxy", "sc-status: 4xx", "number up to 999"),
    ("proxy", "cs-method|all: [GET, POST]", "no single value of cs-method"),
    ("proxy", "cs-method: null", "cs-method is never absent"),
    ("dns", "query|endswith: .example.", "without a final dot"),
    ("dns", "record_type: 16", "common type's name"),
    ("zeek dns", "rejected: T", "true or false"),
    ("firewall", "dst_ip: 10.0.0.0/8", "needs |cidr"),
    ("firewall", "dst_port|gt: 65535", "no single value of dst_port"),
    ("firewall", "{dst_port|gt: 1024, dst_port|lte: 1024}", "no single value of dst_port"),
    ("firewall", "action: quarantine", "such as accept or drop"),
    ("network_connection", "Initiated: 'false'", "always true"),
    ("network_connection", "Protocol: udp", "firewall has UDP"),
    ("network_connection", "Image|endswith: '\\powershell.exe'", "Linux path"),
    ("network_connection", "{DestinationHostname: null, DestinationHostname|contains: a}", "no single value"),
]


@pytest.mark.parametrize("source, search, cause", NEVER)
def test_a_rule_that_can_never_fire_is_reported_with_file_line_and_cause(source, search, cause, write):
    logsource = "{product: zeek, service: dns}" if source == "zeek dns" else f"{{category: {source}}}"
    path = write(
        f"title: t\nlogsource: {logsource}\ndetection:\n  other:\n    src_port|gt: 9\n  s:\n    {search}\n"
        "  condition: other and s\n"
    )
    row = command("--sigma", path, "--processes", "--list-rules").stdout.splitlines()[-1]
    assert row.split()[2] == "never" and f"({path}:7): " in row and cause in row


def test_a_rule_that_contradicts_itself_is_reported_at_the_start(analyse, write):
    search = {"c-uri|contains": "a"}
    path = write(
        rule({"a": search, "b": {"cs-method": "GET"}, "condition": "b and a and not 1 of a*"}, name="dead")
        + rule({"a": search, "b": {"c-uri-extension": ".exe"}, "condition": "a or b"}, name="half")
    )
    result = analyse(Net().get("/a"), "--sigma", path)
    assert f'{path}:1: Sigma rule can never fire: the condition needs "a" both to hold and to fail' in result.stderr
    assert result.rules == ["half"] and result.stderr.count("Sigma") == 1
