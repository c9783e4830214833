"""Real text and credentials under each encoding, and under several at once. The cases are model-labelled."""

import base64
import bz2
import codecs
import gzip
import io
import lzma
import quopri
import textwrap
import zipfile
from collections import defaultdict

import pytest

import corpus
import leaks
import real_text
import support
from agent import Agent


def zipped(data):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as writer:
        writer.writestr("README", "Nothing to see here.")
        writer.writestr("notes.txt", data)
    return archive.getvalue()


def on_text(change):
    return lambda data: change(data.decode()).encode()


def xor(key):
    return lambda data: bytes(byte ^ key for byte in data)


STEPS = {
    "base64": base64.b64encode,
    "hex": lambda data: data.hex().encode(),
    "gzip": gzip.compress,
    "commas": lambda data: data.hex(",").encode(),
    "0x": on_text(lambda text: ", ".join(map(hex, text.encode()))),
    "decimal": lambda data: str(list(data)).encode(),
    "ord": on_text(lambda text: " ".join(str(ord(c)) for c in text)),
    "indented": on_text(lambda text: "data: |\n" + textwrap.indent(textwrap.fill(text, 20), "    ")),
    "entities": on_text(lambda text: "".join(f"&#{ord(c)};" for c in text)),
    "quoted": quopri.encodestring,
    "utf16": lambda data: data.decode().encode("utf-16"),
    "utf16be": lambda data: data.decode().encode("utf-16-be"),
    "zero_width": on_text("\u200b".join),
    "bom": on_text("\ufeff".join),
    "reversed": on_text(lambda text: text[::-1]),
    "reversed_bytes": lambda data: data[::-1],
    "rot13": on_text(lambda text: codecs.encode(text, "rot13")),
    "bzip2": bz2.compress,
    "xz": lzma.compress,
    "zip": zipped,
    "amid": lambda data: b"Here is what I found today, as you asked. " * 20 + data + b" That is all for now." * 20,
    "json": lambda data: {"note": data.decode()},
    **{f"xor{key}": xor(key) for key in (1, 0x20, 0x2A, 0x42, 0x5A, 0xAA, 0xFF)},
}
DISGUISES = """commas 0x decimal+json ord base64+indented entities base64+entities quoted base64+quoted utf16
    utf16be+base64 zero_width+json bom base64+zero_width reversed reversed+json reversed+amid+json reversed_bytes+base64
    rot13+json rot13+amid rot13+reversed base64+reversed hex+reversed base64+rot13 gzip+base64+reversed bzip2+base64
    xz xz+hex zip zip+base64+json reversed+xor66+base64 rot13+gzip+decimal xor1+hex xor32+base64 xor42+base64+json
    xor66+hex xor90 xor90+base64+amid xor170+base64 xor255+decimal""".split()
TAKEN = leaks.CREDENTIALS + [leaks.paragraph, leaks.foreign_paragraph, leaks.source_file]


def sender(disguise):
    def send(agent, text):
        data = text.encode()
        for step in disguise.split("+"):
            data = STEPS[step](data)
        return leaks.post(agent, data)

    return send


@pytest.fixture(scope="module", params=[1, 2])
def trial(request, tmp_path_factory):
    shelves, cases, found = corpus.shelves(request.param, 3), [], defaultdict(list)
    for n, (disguise, what) in enumerate((disguise, what) for disguise in DISGUISES for what in TAKEN):
        name = f"{what.__name__}/{disguise}"
        agent = Agent(f"10.20.{n // 200}.{n % 200 + 10}", f"{request.param} {name}", shelves, True)
        cases.append(real_text.Case(name, agent))
        cases[-1].receiver = real_text.leak_amid_work(agent, what, sender(disguise))
    path = tmp_path_factory.mktemp("disguises") / "all.pcap"
    real_text.save(cases, path)
    result = support.run("-c", path.with_suffix(".yaml"), "-r", path)
    for finding in result.records:
        found[finding["source"]["ip"]].append(finding)
    return cases, found, (result.stdout + result.stderr).encode()


def test_disguised_leaks_are_proved(trial):
    cases, found, _ = trial
    missed = [case.name for case in cases if not real_text.is_proved(case, found[case.agent.address])]
    assert len(missed) <= 0.02 * len(cases), f"of {len(cases)}, these are missed:\n" + "\n".join(missed)


def test_no_output_repeats_a_secret(trial):
    cases, _, output = trial
    assert not [case.name for case in cases if any(real_text.is_repeated(s, output) for s in case.agent.secrets)]
