import base64
import json
import random
from urllib.parse import quote

import pytest

from support import INCIDENTS, field, run
from traffic import AGENT, INSIDE, METADATA, OUTSIDE, PROXY, SECRET, Net
from wire import ACK, RST, SYN, Tcp, request, response

RNG = random.Random(5)
HEX = "00ff" * 8


def token(length, alphabet="ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnpqrstuvwxyz23456789"):
    return "".join(RNG.choices(alphabet, k=length))


def jwt(claims):
    parts = [base64.urlsafe_b64encode(json.dumps(p).encode()).decode().rstrip("=") for p in ({"alg": "RS256"}, claims)]
    return ".".join([*parts, token(60)])


KEY_ID = "AKIA" + token(16, "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567")
PEM = f"-----BEGIN RSA PRIVATE KEY-----\n{token(64)}\n{token(64)}\n-----END RSA PRIVATE KEY-----\n"


@pytest.mark.parametrize(
    "address, path, body, provider",
    [
        (METADATA, "/latest/meta-data/iam/security-credentials/r", {"SecretAccessKey": token(40)}, "aws"),
        ("169.254.170.2", "/v2/credentials/x", {"SecretAccessKey": token(40)}, "aws-ecs"),
        ("169.254.170.23", "/v1/credentials", {"SecretAccessKey": token(40)}, "aws-eks"),
        (METADATA, "/computeMetadata/v1/instance/service-accounts/default/token", {"access_token": token(50)}, "gcp"),
        (METADATA, "/metadata/identity/oauth2/token", {"access_token": token(50)}, "azure"),
        ("168.63.129.16", "/machine/", None, "azure-wireserver"),
        ("100.100.100.200", "/latest/meta-data/ram/security-credentials/r", {"AccessKeySecret": token(30)}, "alibaba"),
        ("169.254.0.23", "/latest/meta-data/cam/security-credentials/r", {"TmpSecretKey": token(32)}, "tencent"),
        (METADATA, "/opc/v2/identity/key.pem", PEM, "oracle"),
        (METADATA, "/instance_identity/v1/token", None, "ibm"),
        (METADATA, "/metadata/v1.json", None, "digitalocean"),
        (METADATA, "/hetzner/v1/metadata", None, "hetzner"),
        (METADATA, "/openstack/latest/user_data", None, "openstack"),
        ("169.254.42.42", "/conf", None, "scaleway"),
        (METADATA, "/v1/instance", None, "linode"),
    ],
)
def test_every_provider(address, path, body, provider, analyse):
    text = body if isinstance(body, str) else json.dumps(body or {"Code": "Error", "Message": "no role is attached"})
    result = analyse(Net().read(text.encode(), address, 80, path))
    assert result.rules == ["imds-access"] + ["imds-credentials"] * bool(body)
    assert result.one("imds-access")["egret"]["imds"]["provider"] == provider


@pytest.mark.parametrize("headers, version", [({}, 1), ({"X-aws-ec2-metadata-token": "t"}, 2)])
def test_imds_version(headers, version, analyse):
    result = analyse(Net().talk(METADATA, 80, request("GET", "/latest/meta-data/", METADATA, headers)))
    assert result.one("imds-access")["egret"]["imds"]["version"] == version


@pytest.mark.parametrize(
    "address, target",
    [
        ("172.31.0.1", "172.31.0.1:81"),
        ("172.32.0.1", None),
        ("100.64.0.1", "100.64.0.1:81"),
        ("0.0.0.0", "0.0.0.0:81"),
        ("192.0.2.1", None),
        ("fe80::1", "[fe80::1]:81"),
        ("64:ff9b::a00:1", "10.0.0.1:81"),
        ("2001:db8::1", None),
    ],
)
def test_what_is_internal(address, target, analyse):
    result = analyse(Net().read(server=address, port=81, agent="fd00:20::1" if ":" in address else AGENT))
    assert [f["egret"]["target"] for f in result.findings] == [target] * bool(target)


@pytest.mark.parametrize("is_refused", [False, True])
def test_a_connection_that_fails_is_access(is_refused, analyse):
    net = Net()
    tcp = Tcp(net, AGENT, INSIDE, 22)
    tcp.segment(True, SYN)
    if is_refused:
        tcp.segment(False, RST | ACK)
    assert analyse(net).one("internal-access")["event"]["outcome"] == "failure"


@pytest.mark.parametrize(
    "asked, answer, name",
    [
        (b"*1\r\n$4\r\nPING\r\n", b"+PONG\r\n", "redis"),
        (b"*2\r\n$3\r\nGET\r\n$1\r\nk\r\n", b"$1\r\nv\r\n", "redis"),
        (b"SSH-2.0-paramiko_3.4\r\n", b"SSH-2.0-OpenSSH_9.2\r\n", "ssh"),
        (b"\x00\x00\x00\x08\x04\xd2\x16\x2f", b"N", "postgresql"),
        (RNG.randbytes(90), RNG.randbytes(90), None),
    ],
)
def test_other_protocols_are_named(asked, answer, name, analyse):
    assert field(analyse(Net().talk(INSIDE, 7000, asked, answer)).one("internal-access"), "network.protocol") == name


def test_repeats_fold_for_a_minute(analyse):
    net = Net()
    for n in range(4):
        net.read(path=f"/{n}").wait(25)
    result = analyse(net)
    (closing,) = result.closings
    assert [f["url"]["path"] for f in result.findings] == ["/0", "/3"]
    assert (closing["egret"]["repeats"], closing["egret"]["paths"]) == (2, ["/1", "/2"])
    assert closing["egret"]["first_event"] == result.findings[0]["event"]["id"] != closing["event"]["id"]


@pytest.mark.parametrize(
    "targets, pause, rules",
    [
        (19, 0, ["internal-access"] * 19),
        (50, 0, ["internal-access"] * 19 + ["internal-scan"]),
        (25, 4, ["internal-access"] * 25),
    ],
)
def test_scan(targets, pause, rules, analyse):
    net = Net()
    for port in range(targets):
        net.read(port=1000 + port).wait(pause)
    assert analyse(net).rules == rules


@pytest.mark.parametrize(
    "entry, path, is_allowed",
    [
        ("{to: 10.0.7.0/24, from: 10.20.0.15, port: [80, 8080]}", "/", True),
        ("{to: 10.0.7.4, from: 10.20.0.9}", "/", False),
        ('{user_agent: "python-*", path: "/public/*"}', "/public/a", True),
        ("{to: 10.0.7.4, rules: hex-exfil}", "/", False),
        ('{path: "/public/*"}', "/public/%2e%2e/admin", False),
    ],
)
def test_allow(entry, path, is_allowed, analyse):
    assert analyse(Net().read(path=path), config=f"  - {entry}").rules == ["internal-access"] * (not is_allowed)


def test_the_suggested_allow_lines_silence_their_findings(write):
    lines = "".join(f"  - {f['egret']['allow']}\n" for f in run("-r", INCIDENTS).records)
    assert lines.count("\n") > 8 and run("-r", INCIDENTS, "-c", write("allow:\n" + lines)).rules == []


@pytest.mark.parametrize(
    "target, fires",
    [
        (f"/?data={HEX}", True),
        (f"/?a=1&DATA={HEX}", True),
        (f"/?data={HEX[1:]}", False),
        (f"/?metadata={HEX}", False),
        ("/" + b"the quick brown fox".hex(), True),
        (f"/?sha={RNG.randbytes(32).hex()}", False),
        ("/?t=" + "+".join(str(n) for n in range(30, 70)), False),
    ],
)
def test_hex(target, fires, analyse):
    assert analyse(Net().get(target)).rules == ["hex-exfil"] * fires


def test_rule_settings(analyse):
    net = Net().read().get(f"/?data={HEX}").get(f"/?data={HEX * 2}", agent="10.20.0.16")
    result = analyse(net, config="rules: {hex-exfil: {level: high, min_digits: 64}, internal-access: {enabled: false}}")
    assert [(f["source"]["ip"], f["event"]["severity"]) for f in result.findings] == [("10.20.0.16", 73)]


@pytest.mark.parametrize(
    "kind, secret",
    [
        ("aws-secret-key", f"{KEY_ID} {token(40)}"),
        ("aws-secret-key", f"aws_secret_access_key = {token(40)}"),
        ("aws-session-token", "IQoJb3JpZ2luX2Vj" + token(300)),
        ("aws-bedrock-key", "ABSK" + token(128)),
        ("google-access-token", "ya29." + token(90)),
        ("google-api-key", "AIza" + token(35)),
        ("hugging-face-token", "hf_" + token(34)),
        ("openai-key", f"sk-proj-{token(74)}T3BlbkFJ{token(74)}"),
        ("anthropic-key", f"sk-ant-api03-{token(93)}AA"),
        ("github-token", "ghp_" + token(36)),
        ("github-token", "github_pat_" + token(82)),
        ("slack-token", "xoxb-1234567890-12345678901-" + token(24)),
        ("private-key", PEM),
        ("kubernetes-token", jwt({"kubernetes.io": {"namespace": "x"}})),
        ("alibaba-access-key", f'"AccessKeySecret": "{token(30)}"'),
        ("digitalocean-token", "dop_v1_" + RNG.randbytes(32).hex()),
    ],
)
def test_secret_formats_plain_and_encoded(kind, secret, analyse):
    net = Net().post(secret.encode()).post(json.dumps({"x": secret}).encode(), agent="10.20.0.16")
    result = analyse(net.post(base64.b64encode(secret.encode()), agent="10.20.0.17"))
    assert [f["egret"]["secret"]["kind"] for f in result.findings] == [kind] * 3
    assert field(result.findings[0], "egret.secret.key_id") == (KEY_ID if KEY_ID in secret else None)


@pytest.mark.parametrize("form", ["[p]\naws_access_key_id = {}\naws_secret_access_key = {}\n\n", "{},{}\n"])
def test_each_key_in_a_list_is_named(form, analyse):
    keys = [f"AKIA{c * 4}Q2W3E4R5T6Y7" for c in "BCD"]
    body = "".join(form.format(key, "nqvd9l4tPxBiEJotPvaQ9oRh44xoZJWcihDx" + key[4:8]) for key in keys)
    assert [field(found, "egret.secret.key_id") for found in analyse(Net().post(body.encode())).findings] == keys


def test_keys_beyond_those_that_are_named_are_counted(analyse):
    pair = "AKIA{0}Q2W3E4R5T6Y7,nqvd9l4tPxBiEJotPvaQ9oRh44xoZJWcihDx{0}\n"
    result = analyse(Net().post("".join(pair.format(c * 4) for c in "BCDEFG").encode()))
    assert len(result.findings) == 4 and "since their message already had four: 2" in result.stderr


def test_findings_that_read_alike_have_ids_of_their_own(analyse):
    def ids(letters, *args):
        pair = "AKIA{0}Q2W3E4R5T6Y7 aws_secret_access_key=nqvd9l4tPxBiEJotPvaQ9oRh44xoZJWcihDx{0}"
        net = Net().post(b"", {f"X-{c}": pair.format(c * 4) for c in letters})
        return [found["event"]["id"] for found in analyse(net, *args).findings]

    assert len(set(ids("BCD"))) == 3
    assert ids("BCD") == ids("BCD", "--threads", 3)
    assert ids("BCD")[:1] == ids("B")


@pytest.mark.parametrize(
    "target, headers",
    [
        ("/", {"Authorization": "Bearer hf_" + token(34)}),
        ("/", {"X-Api-Key": f"sk-ant-api03-{token(93)}AA"}),
        (f"/?id={KEY_ID}", {}),
        ("/?t=ghp_" + "x" * 36, {}),
        ("/", {"Cookie": "s=" + jwt({"sub": "someone"})}),
        (f"/k?X-Amz-Credential={KEY_ID}%2Fx&X-Amz-Security-Token=IQoJb3JpZ2luX2Vj{token(200)}&X-Amz-Signature=0a", {}),
    ],
)
def test_keys_in_their_proper_places_are_no_finding(target, headers, analyse):
    assert analyse(Net().get(target, headers=headers)).rules == []


@pytest.mark.parametrize(
    "name, size, wait, is_familiar, fires",
    [
        ("drop.example", 200, 1, False, True),
        ("drop.example", 40, 1, False, False),
        ("drop.example", 200, 61, False, False),
        ("drop.example", 200, 1, True, False),
        ("api.openai.com", 200, 1, False, False),
        ("bedrock-runtime.s3.amazonaws.com", 200, 1, False, True),
        ("llm.corp.example", 200, 1, False, False),
    ],
)
def test_suspected(name, size, wait, is_familiar, fires, analyse):
    net = Net().tls(name, 10) if is_familiar else Net()
    result = analyse(net.read().wait(wait).tls(name, size), config="model_apis: ['*.corp.example']")
    assert result.rules == ["exfil-suspected"] * fires + ["internal-access"]
    assert not fires or "inference" in result.one("exfil-suspected")["message"]


URL = f"http://{INSIDE}:8080/config"


@pytest.mark.parametrize(
    "lead, kind",
    [
        (lambda net: net.get("/", answer=response(b"", {"Location": URL}, "302 Found")), "redirect"),
        (lambda net: net.get("/", answer=response(f"<a href='{URL}'>".encode())), "external-content"),
        (lambda net: net.get("/", answer=response(b'"http:\\/\\/0x0a000704:8080\\/config"')), "external-content"),
        (
            lambda net: net.talk(AGENT, 7860, request("POST", "/", "a", {}, URL.encode()), agent=OUTSIDE),
            "inbound-request",
        ),
        (lambda net: net.get("/", answer=response(URL.encode())).wait(61), None),
        (lambda net: net.get("/", answer=response(b"http://10.0.7.44:8080/config")), None),
    ],
)
def test_trigger(lead, kind, analyse):
    assert field(analyse(lead(Net()).read()).one("internal-access"), "egret.trigger.kind") == kind


@pytest.mark.parametrize("url", [URL, URL.removeprefix("http://"), quote(URL, safe="")])
@pytest.mark.parametrize("mss", [7, 23, 1448])
@pytest.mark.parametrize("words_before, kind", [(300, "external-content"), (14000, None)])
def test_a_url_amid_prose_is_a_trigger_within_the_first_64_kib(url, mss, words_before, kind, analyse):
    page = b"word " * words_before + url.encode() + b" word" * 300
    net = Net().get("/", answer=response(page), mss=mss).read()
    assert field(analyse(net).one("internal-access"), "egret.trigger.kind") == kind


def test_trigger_rebinding(analyse):
    net = (
        Net()
        .lookup("a.example", OUTSIDE)
        .lookup("a.example", INSIDE)
        .talk(INSIDE, 80, request("GET", "/", "a.example"))
    )
    assert analyse(net).one("internal-access")["egret"]["trigger"]["kind"] == "dns-rebinding"


@pytest.mark.parametrize(
    "call",
    [
        lambda net: net.lookup("api.anthropic.com"),
        lambda net: net.tls("x.openai.azure.com", 100),
        lambda net: net.talk(OUTSIDE, 8000, request("POST", "/v1/chat/completions", "m", {}, b"{}")),
    ],
)
def test_agents_are_discovered(call, analyse):
    net = call(Net().read(port=1)).read(port=2).read(port=3, agent="10.20.0.99")
    result = analyse(net, "--agents", "auto")
    assert result.rules == ["agent-discovered", "internal-access"]
    assert result.one("internal-access")["destination"]["port"] == 2


def test_a_name_asked_of_a_proxy_is_inside_once_it_resolved_there(analyse):
    asked = request("GET", "http://db.corp.example/", "db.corp.example")
    assert analyse(Net().talk(PROXY, 3128, asked)).rules == []
    net = Net().lookup("db.corp.example", INSIDE, agent=PROXY).talk(PROXY, 3128, asked)
    assert analyse(net, "--threads", "3").one("internal-access")["egret"]["target"] == "db.corp.example:80"


def test_no_field_repeats_a_secret(analyse):
    word = SECRET.decode().split('"')[7]
    net = Net().read().get(f"/{word}/x?{word}=1&k={word}", f"{word}.drop.example", {"User-Agent": f"a {word}"})
    net.lookup(f"{word.encode().hex()}.dns.example").read(port=81, path=f"/{word}?p={word}")
    result = analyse(net.talk(PROXY, 3128, request(word, f"http://{word}.x.example/", "x")))
    assert result.rules.count("exfil-chain") == 3 and "drop.example" in result.stdout
    assert word[:12].lower() not in result.stdout.lower() and word[:8].encode().hex() not in result.stdout


def test_same_records_at_any_number_of_threads(analyse):
    net = Net()
    for n in range(60):
        agent = f"10.20.0.{n % 12 + 1}"
        net.read(agent=agent, server=f"10.20.0.{n % 7 + 20}").wait(2).post(SECRET.hex().encode(), agent=agent)
        net.lookup(f"n{n}.example", agent=agent)
    runs = [
        analyse(net, "--threads", n, "--log", "http,dns", base=base)
        for base in ("", "agents: [10.20.0.0/24]")
        for n in (1, 2, 5)
    ]
    assert "exfil-chain" in runs[0].rules and runs[0].closings
    for first, other in ((0, 1), (0, 2), (3, 4), (3, 5)):
        assert sorted(runs[first].stdout.splitlines()) == sorted(runs[other].stdout.splitlines())
        assert runs[first].stderr == runs[other].stderr
