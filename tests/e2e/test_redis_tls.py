"""rediss://, against a Redis that speaks nothing else."""

import json
import os

import pytest

from servers import BOTH, Certificate
from support import ATTACK, command, run


def refusal(start, write, url, **keys):
    config = write(json.dumps({"redis": keys}))
    return start("-r", ATTACK, "-c", config, "--redis", url).said("keeps trying").stop().stderr


@pytest.mark.parametrize("kind", BOTH)
@pytest.mark.parametrize("host", ["localhost", "127.0.0.1"])
def test_both_sides_prove_who_they_are(kind, host, servers, write):
    node = servers.redis(kind=kind, certificate=servers.certificate("redis", hosts=[host]))
    node.add_documented_user()
    config = write(json.dumps({"redis": servers.trust | servers.certificate("egret").keys()}))
    result = run("-r", ATTACK, "-c", config, "--redis", f"rediss://egret:hunter2@{host}:{node.port}")
    assert node.stream() == result.stdout.splitlines() and f"4 findings delivered to rediss://{host}" in result.stderr


def test_the_systems_authorities_are_the_default(servers):
    node = servers.redis("tls-auth-clients no", certificate=servers.certificate("redis"))
    run("-r", ATTACK, "--redis", node.url, env=os.environ | {"SSL_CERT_FILE": str(servers.authority.file)})
    assert len(node.stream()) == 4


def test_another_name_one_file_for_both_and_a_relative_path(servers, write):
    node, own = servers.redis(certificate=servers.certificate("r", hosts=["r.example"])), servers.certificate("egret")
    write(own.file.read_bytes() + own.key_file.read_bytes(), "both.pem")
    config = write(json.dumps({"redis": servers.trust | {"cert_file": "both.pem", "server_name": "r.example"}}))
    run("-r", ATTACK, "-c", config, "--redis", node.url)
    assert len(node.stream()) == 4


@pytest.mark.parametrize(
    "options, keys, cause",
    [
        ({"hosts": ["other.example"]}, {}, "not for the name 127.0.0.1"),
        ({"hosts": ["other.example"]}, {"server_name": ""}, "not for the name 127.0.0.1"),
        ({}, {"server_name": "other.example"}, "not for the name other.example"),
        ({"days": -1}, {}, "certificate has expired"),
        ({}, None, "put its authority in redis.ca_file"),
    ],
)
def test_a_server_that_cannot_be_trusted_gets_nothing(options, keys, cause, servers, start, write):
    node = servers.redis("tls-auth-clients no", certificate=servers.certificate("redis", **options))
    keys = {} if keys is None else servers.trust | keys
    said = refusal(start, write, node.url.replace("//", "//:hunter2@"), **keys)
    assert cause in said and "cmdstat_auth" not in node.do("INFO", "commandstats") and not node.stream()


@pytest.mark.parametrize("version", ["TLSv1.2", "TLSv1.3"])
def test_a_refused_client_is_told_why(version, servers, start, write, tmp_path):
    node = servers.redis(f"tls-protocols {version}", certificate=servers.certificate("redis"))
    stranger = Certificate(tmp_path, "stranger")
    assert "wants a client certificate" in refusal(start, write, node.url, **servers.trust)
    assert "refused the client certificate" in refusal(start, write, node.url, **servers.trust, **stranger.keys())


def test_the_wrong_scheme_is_named(servers, start, write):
    plain, secure = servers.redis(), servers.redis(certificate=servers.certificate("redis"))
    assert "port speaks TLS" in refusal(start, write, plain.url.replace("redis", "rediss"), timeout_seconds=1)
    assert "write rediss://" in refusal(start, write, secure.url.replace("rediss", "redis"))


@pytest.mark.parametrize("section, url", [("redis", "rediss://localhost"), ("syslog", "tls://localhost")])
def test_files_that_will_not_do_are_refused_at_the_start(section, url, servers, write):
    one, other = servers.certificate("one"), servers.certificate("other")
    for keys, cause in [
        ({"ca_file": "/missing"}, f"{section}.ca_file: cannot use /missing: No such file"),
        ({"ca_file": str(one.key_file)}, "certificates in PEM form"),
        ({"cert_file": str(one.file)}, "the certificate's key"),
        (one.keys() | {"key_file": str(other.key_file)}, "mismatch"),
        ({"key_file": str(one.key_file)}, f"set {section}.cert_file"),
        (servers.trust | {"url": url.replace("rediss", "redis").replace("tls", "tcp")}, "does not use it"),
    ]:
        config = write(json.dumps({section: {"url": url} | keys}))
        assert cause in command("-c", config, "--check-config", status=2).stderr
