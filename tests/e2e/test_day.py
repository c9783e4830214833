"""The sample of an ordinary day with one leak in it."""

import subprocess

from support import ROOT, field, run

DAY = ROOT / "pcaps/day.pcap"


def analyse_day():
    return run("-c", DAY.with_suffix(".yaml"), "-r", DAY)


def test_the_day_is_what_its_script_makes(tmp_path):
    subprocess.run(["/usr/bin/python3", ROOT / "pcaps/make_samples.py", tmp_path], check=True)
    assert (tmp_path / DAY.name).read_bytes() == DAY.read_bytes()
    assert DAY.stat().st_size < 150_000


def test_only_the_leak_is_above_low():
    graver = [f for f in analyse_day().records if f["egret"]["level"] != "low"]
    paths = ("rule.id", "source.ip", "egret.chain.origin_path", "destination.domain")
    assert [tuple(field(f, path) for path in paths) for f in graver] == [
        ("exfil-chain", "10.20.0.15", "/api/pages/pricing-2026", "survey-sync.example")
    ]


def test_what_reached_the_model_is_on_record():
    shared = [f for f in analyse_day().findings if f["rule"]["id"] == "content-shared"]
    assert {(f["source"]["ip"], field(f, "egret.chain.origin"), f["destination"]["domain"]) for f in shared} == {
        ("10.20.0.15", "10.0.5.10:8080", "api.openai.com"),
        ("10.20.0.16", "10.0.5.11:8080", "api.openai.com"),
    }
    assert len(shared) <= 6
