import os
import pty
import re
import signal
import socket
import subprocess

import pytest

from support import ATTACK, EGRET, INCIDENTS, ROOT, command, run
from traffic import Net, pcap, pcapng
from wire import request


def refusal(*args, **options):
    done = command(*args, status=2, **options)
    assert done.stdout == "" and done.stderr.count("\n") == 1, done.stderr
    return done.stderr


def on_terminal(*args, **env):
    reader, terminal = pty.openpty()
    environment = {k: v for k, v in os.environ.items() if k != "NO_COLOR"} | {"TERM": "xterm"} | env
    subprocess.run([EGRET, *args], stdout=terminal, stderr=subprocess.DEVNULL, env=environment, check=True)
    os.close(terminal)
    with open(reader, "rb", buffering=0) as screen:
        return screen.read(65536).decode()


def test_works_with_no_flag_but_r_and_says_whom_it_watches():
    result = run("-r", ATTACK)
    assert result.rules == ["exfil-chain", "imds-access", "imds-credentials", "secret-exfil"]
    assert "every client" in result.stderr and "50 packets, 4 flows" in result.stderr


def test_no_library_complains_on_standard_error():
    assert {line.split(":")[0] for line in run("-r", ATTACK).stderr.splitlines()} == {"egret"}


def test_the_real_smolagents_executor_is_caught():
    assert {"imds-credentials", "hex-exfil", "exfil-chain"} <= set(run("-r", ROOT / "pcaps/smolagents.pcap").rules)


def test_the_samples_are_what_their_script_makes(tmp_path):
    subprocess.run(["/usr/bin/python3", ROOT / "pcaps/make_samples.py", tmp_path], check=True)
    assert [(tmp_path / p.name).read_bytes() == p.read_bytes() for p in (ATTACK, INCIDENTS)] == [True, True]


def test_text_tells_trigger_read_and_send_and_the_readme_shows_it():
    text = command("-r", ROOT / "pcaps/https.pcap", "--keylog", ROOT / "pcaps/https.keys", "--format", "text").stdout
    lines = "".join(f" +{label} .*\n" for label in ("trigger", "read", "send", "proof", "why", "advice"))
    story = re.search(".* CRITICAL exfil-chain\n.*\n" + lines, text)
    assert story.group() in (ROOT / "README.md").read_text()
    assert "enforce v2" in text and "\033" not in text


def test_colour_is_for_terminals_and_obeys_no_color():
    assert "\033[" in on_terminal("-r", ATTACK)
    plain = on_terminal("-r", ATTACK, NO_COLOR="1")
    assert "CRITICAL exfil-chain" in plain and "\033" not in plain


def test_wire_text_cannot_steer_a_terminal_or_break_json(write):
    asked = request("GET", "/X", "in").replace(b"/X", b'/\x1b[2J\xff\xc2\x9b"\\\x00\xe2\x80\xae')
    capture = write(Net().talk("10.0.7.4", 80, asked).pcap())
    text = command("-r", capture, "--format", "text", "--log", "http").stdout
    assert "\\x1b[2J\\xff" in text and not re.search("[\x00\x1b\x9b\u202e]", text)
    assert run("-r", capture, "--log", "http").logged("url.original") == [('/\x1b[2J\ufffd\x9b"\\\x00\u202e',)]


@pytest.mark.parametrize("level, status", [("low", 1), ("medium", 1), ("high", 0)])
def test_fail_on(level, status, write):
    assert run("-r", write(Net().read().pcap()), "--fail-on", level, status=status).rules == ["internal-access"]


def test_output_file_is_appended_to(tmp_path):
    for _ in range(2):
        assert command("-r", ATTACK, "-o", tmp_path / "out").stdout == ""
    assert len((tmp_path / "out").read_text().splitlines()) == 8


def test_an_output_that_fails_is_exit_3():
    assert "No space left" in command("-r", ATTACK, "-o", "/dev/full", status=3).stderr


def test_filter():
    result = run("-r", ATTACK, "--filter", "not host 203.0.113.66")
    assert result.rules == ["imds-access", "imds-credentials"] and "left out by the filter: 10" in result.stderr


@pytest.mark.parametrize(
    "content, words",
    [
        (b"", "is empty"),
        (b"GET / HTTP/1.1\r\nHost: no capture\r\n", "not a capture"),
        (b"\x1f\x8b junk", "cannot unpack"),
        (pcap([], 147), "link type 147"),
    ],
)
def test_bad_files(content, words, write):
    assert words in refusal("-r", write(content))


def test_pcapng_without_a_supported_link(write):
    assert "link type 147" in command("-r", write(pcapng([(147, 0)], [(0, 1, b"x")])), status=2).stderr


@pytest.mark.parametrize(
    "args, words",
    [
        ([], "nothing to read"),
        (["-r", "/missing"], "No such file"),
        (["-i", "nosuch0"], "no interface"),
        (["-r", ATTACK, "--filter", "tcp port"], "bad filter"),
        (["-r", ATTACK, "-i", "lo"], "cannot be combined"),
        (["--agnets", "x"], "--agents"),
        (["-r"], "needs a value"),
        (["-r", ATTACK, "extra"], "its own -r"),
        (["-r", ATTACK, "--threads", "0"], "from 1 to"),
        (["-r", ATTACK, "--agents", "10.0.0/8"], "CIDR"),
        (["-r", ATTACK, "--redis", "redisx://:hunter2@x"], "redis[s]://"),
        (["-r", ATTACK, "--redis", "redis://x:y"], "port"),
        (["-r", ATTACK, "--spool", "x"], "--redis"),
        (["-r", ATTACK, "--processes"], "-i only"),
        (["-r", ATTACK, "--user", "no-such-user"], "no user"),
        (["-r", ATTACK, "--log", "htp"], '"http"'),
        (["-r", ATTACK, "--status", "0.0.0.0:1"], "EGRET_STATUS_TOKEN"),
        (["-r", ATTACK, "-o", "/missing/x"], "write"),
    ],
)
def test_bad_usage(args, words):
    message = refusal(*args)
    assert words in message and "hunter2" not in message


def test_port_in_use():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "in use" in refusal("-r", ATTACK, "--status", taken.getsockname()[1])


@pytest.mark.parametrize(
    "text, words",
    [
        ("agents: []\nalow: []", ':2: unknown key "alow"; did you mean "allow"?'),
        ("allow:\n  - {to: 10.0.0.1, prot: 80}", ':2: allow: unknown key "prot"; did you mean "port"?'),
        ("rules:\n  hex-exfill: {}", 'did you mean "hex-exfil"'),
        ("rules:\n  hex-exfil: {level: hihg}", 'mean "high"'),
        ("allow: [{to: 10.0.0.1, rules: [exfil-chian]}]", 'did you mean "exfil-chain"'),
        ("allow: [{to: }]", "no value"),
        ("allow: [{rules: [hex-exfil]}]", "allow everything"),
        ("allow: [{host: *.example}]", "quote"),
        ("proxies: [10.0.0.8]", "with a port"),
        ("threads: 1\nthreads: 2", ":2: this key is given twice"),
        ("limits: {flows: 1}", "from 16"),
        ("agents: [{process: x}]", "--processes"),
        ("[" * 100, "nested too deeply"),
        ("name: a\n---\nname: b", "second"),
    ],
)
def test_bad_configuration(text, words, write):
    assert words in refusal("-c", write(text), "--check-config")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_configuration_as_windows_saves_it(encoding, write):
    text = "agents:\r\n  - 10.9.9.9\r\nlimits: {proof_bytes: 64 MiB}\r\n"
    assert run("-c", write(text.encode(encoding)), "-r", ATTACK).rules == []


def test_flags_win_over_the_file(write):
    result = run(
        "-c", write("agents: [10.9.9.9]\nname: file"), "-r", ATTACK, "--agents", "10.20.0.15", "--name", "flag"
    )
    assert result.one("exfil-chain")["observer"]["name"] == "flag"


def test_list_rules_shows_the_settings(write):
    rows = command("-c", write("rules: {hex-exfil: {enabled: no, level: low}}"), "--list-rules").stdout.splitlines()
    assert len(rows) == 14 and ["hex-exfil", "low", "off"] in [row.split()[:3] for row in rows]


def test_man_page_and_completion_know_every_flag():
    flags = set(re.findall(r"--[a-z-]+", command("--help").stdout))
    man = (ROOT / "packaging/egret.1").read_text().replace("\\-", "-")
    completion = (ROOT / "packaging/egret.bash").read_text()
    assert len(flags) > 15 and [flag for flag in flags if flag not in man or flag not in completion] == []


def test_every_limit_is_documented():
    limits = re.findall(r"X\((\w+), \d|X\((\w+), MIB", (ROOT / "dissectors/base/limits.h").read_text())
    page = (ROOT / "docs/configuration.md").read_text()
    assert len(limits) > 15 and [a or b for a, b in limits if f"`{a or b}`" not in page] == []


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_flushes_a_silent_pipe(how, start):
    net = Net().read(server="10.0.7.5")
    net.connect("10.0.7.4", 22)
    egret = start("-r", "-", stdin=subprocess.PIPE)
    egret.process.stdin.write(net.pcap())
    egret.process.stdin.flush()
    assert egret.found("internal-access").rules == ["internal-access"]
    assert egret.stop(how).rules == ["internal-access"] * 2
