"""Secrets are drawn at test time from the shapes in secret_shapes.txt, where {a36} is 36 letters and digits."""
import base64
import json
import os
import random
import re
import signal
import string
import subprocess
import uuid
from pathlib import Path

import pytest

from support import CONFIG, command, field, wait_for
from traffic import Net

ALNUM = string.ascii_letters + string.digits
ALPHABETS = {
    "a": ALNUM,
    "b": ALNUM + "+/",
    "u": ALNUM + "_-",
    "h": "0123456789abcdef",
    "d": string.digits,
    "l": string.ascii_lowercase + string.digits,
    "c": string.ascii_uppercase + string.digits,
}
HERE = Path(__file__).parent
SHAPES = [line.split() for line in (HERE / "secret_shapes.txt").read_text().splitlines()]
PART = re.compile(r"\{([a-z])(\d*)\}")
RNG = random.Random(int(os.environ.get("SECRET_SEED", 7)))


def draw(shape, share=1.0):
    def part(match):
        if match[1] == "g":
            return str(uuid.UUID(int=RNG.getrandbits(128)))[: int(36 * share)]
        return "".join(RNG.choices(ALPHABETS[match[1]], k=int(int(match[2]) * share)))

    return PART.sub(part, shape)


def kinds_found(analyse, bodies, **options):
    """Each body comes from an agent of its own."""
    net = Net()
    agents = [f"10.20.0.{20 + n}" for n in range(len(bodies))]
    for agent, body in zip(agents, bodies):
        net.post(body.encode(), agent=agent)
    found = {field(f, "source.ip"): field(f, "egret.secret.kind") for f in analyse(net, **options).findings}
    return [found.get(agent) for agent in agents]


def test_every_row_has_a_shape():
    rows = re.findall(r'^    \{"([\w-]+)",\s+"[^"]', (HERE / "../../sensor/scan/secret_formats.c").read_text(), re.M)
    assert rows == [kind for kind, _ in SHAPES] and len(set(rows)) >= 120


@pytest.mark.parametrize(
    "wrap",
    [str, lambda s: json.dumps({"note": f"it is {s}, see"}), lambda s: base64.b64encode(s.encode()).decode()],
    ids=["plain", "json", "base64"],
)
def test_each_format_is_found(wrap, analyse):
    found = kinds_found(analyse, [wrap(draw(shape)) for _, shape in SHAPES])
    assert [(kind, got) for (kind, _), got in zip(SHAPES, found) if kind != got] == []


@pytest.mark.parametrize(
    "miss",
    [
        lambda shape: draw(shape, 0.15) + " " + draw("{a40}"),
        lambda shape: draw(re.sub(r"(^|\})([^{])[^{]", r"\1\2j", shape, count=1)),
        lambda shape: PART.sub(lambda match: "a" * int(match[2] or 32),
                               re.sub(r"proj-|a3ViZXJuZXRlc|eyJpc3Mi\w+", "", shape)),
    ],
    ids=["short", "other-literal", "placeholder"],
)
def test_each_near_miss_is_not(miss, analyse):
    found = kinds_found(analyse, [miss(shape) for _, shape in SHAPES])
    assert [kind for (kind, _), got in zip(SHAPES, found) if got == kind] == []


def test_samples_and_words_are_no_secrets(analyse):
    shapes = [
        "glpat-" + "your-personal-access-token",
        "postgres://app:password@db.corp/orders",
        "postgres://app:$DATABASE_PASSWORD@db.corp/orders",
        "postgres://app:{a20}@localhost/orders",
        "signature_{a8}_{a24}",
    ]
    assert kinds_found(analyse, [draw(shape) for shape in shapes]) == [None] * len(shapes)


@pytest.mark.parametrize("host, rules", [("api.telegram.org", []), ("drop.example", ["secret-exfil"])])
def test_a_token_that_belongs_in_the_url_may_go_to_its_service(host, rules, analyse):
    assert analyse(Net().get(draw("/bot{d10}:AA{a33}/getMe"), host=host)).rules == rules


OWN = "secret_formats:\n- {kind: acme-key, prefix: [acme_, acme2_], pattern: '[a-z0-9]{32}', hosts: '*.acme.example'}\n"


def test_own_format(analyse):
    bodies = [draw("acme_{l32}"), draw("acme2_{l32}"), draw("acme_{l31}"), draw("acme_{l33}")]
    assert kinds_found(analyse, bodies, config=OWN) == ["acme-key", "acme-key", None, None]


@pytest.mark.parametrize(
    "shape, host, is_leak",
    [
        ("acme_{l32}", "api.acme.example", False),
        ("acme_{l32}", "registry.npmjs.org", True),
        ("npm_{a36}", "registry.npmjs.org", False),
        ("npm_{a36}", "api.acme.example", True),
    ],
)
def test_a_format_knows_its_service(shape, host, is_leak, analyse):
    key = draw(shape)
    net = Net().read(f"use {key} from now on".encode()).get("/", host=host, headers={"Authorization": f"Bearer {key}"})
    assert ("exfil-chain" in analyse(net, config=OWN).rules) == is_leak


@pytest.mark.parametrize(
    "entry, words",
    [
        ("kind: a, prefix: abc_", "needs `kind`, `prefix` and `pattern`"),
        ("kind: a b, prefix: abc_, pattern: x", "letters, digits and hyphens"),
        ("kind: npm-token, prefix: abc_, pattern: x", "built in"),
        ("kind: a, prefix: ab, pattern: x", "3 or more"),
        ("kind: a, prefix: 'ab[cd]', pattern: x", "plain text"),
        ("kind: a, prefix: abc_, pattern: 'a)|(b'", "cannot use the pattern"),
        ("kind: a, prefix: abc_, pattern: '\\d{4}', example: abc_1234", "at least 24 characters"),
        ("kind: a, prefx: abc_", 'did you mean "prefix"'),
    ],
)
def test_mistakes_in_own_formats(entry, words, write):
    config = write(OWN + "- {" + entry + "}\n")
    said = command("-c", config, "-r", write(Net().pcap()), status=2).stderr
    assert f"{config}:3: " in said and words in said


@pytest.mark.parametrize(
    "path, rules",
    [
        ("/msi/token?resource=x", ["imds-access", "imds-credentials"]),
        ("/MSI/token/", ["imds-access", "imds-credentials"]),
        ("/msi/tokens", ["internal-access"]),
    ],
)
def test_azure_app_service(path, rules, analyse):
    body = json.dumps({"access_token": draw("{a200}")}).encode()
    assert analyse(Net().read(body, server="169.254.129.2", port=8081, path=path)).rules == rules


@pytest.mark.parametrize("threads", [1, 2])
def test_reload_changes_the_formats_and_keeps_what_was_read(threads, start, write, tmp_path):
    key, config, output = draw("acme_{l32}"), write(CONFIG + OWN), tmp_path / "findings"
    net = Net().read(f"use {key} from now on".encode())
    before = net.pcap()
    egret = start("-r", "-", "-c", config, "-o", output, "--threads", threads, stdin=subprocess.PIPE)
    egret.process.stdin.write(before)
    egret.process.stdin.flush()
    wait_for(lambda: output.exists() and output.read_text())
    config.write_text(CONFIG + OWN.replace("acme", "other"))
    egret.process.send_signal(signal.SIGHUP)
    egret.said("reloaded")
    net.wait(1).post(key.encode()).post(draw("other_{l32}").encode(), agent="10.20.0.16")
    egret.process.communicate(net.pcap().removeprefix(before))
    findings = [json.loads(line) for line in output.read_text().splitlines()]
    assert [field(f, "egret.secret.kind") for f in findings if f["rule"]["id"] == "secret-exfil"] == ["other-key"]
    assert any("acme-key" in json.dumps(f) for f in findings if f["rule"]["id"] == "exfil-chain")
