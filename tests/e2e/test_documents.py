"""A read is remembered as the text that the agent gets from it, and a send is searched in the same way.

The files in documents/ hold memo.txt or staff.csv. Each PDF is named after the program that wrote it: Chromium,
Ghostscript, pdfTeX, ReportLab and LibreOffice Writer, whose file qpdf then packed. LibreOffice wrote the rest."""

import base64
import bz2
import gzip
import io
import json
import lzma
import random
import struct
import subprocess
import tarfile
import zipfile
from pathlib import Path

import pytest
import snappy

from support import field
from traffic import INSIDE, OUTSIDE, Net
from wire import request, response

FOLDER = Path(__file__).with_name("documents")
MEMO = (FOLDER / "memo.txt").read_bytes()
PROSE, PASSWORD = MEMO.split(b"\n")[0], MEMO.split()[-1]
STAFF = [line.split(",") for line in (FOLDER / "staff.csv").read_text().splitlines()[1:]]
PDFS = sorted(path.name for path in FOLDER.glob("*.pdf"))
FILLER = random.Random(1).randbytes(100_000)


def document(name):
    return (FOLDER / name).read_bytes()


def tarred(data):
    with tarfile.open(fileobj=(out := io.BytesIO()), mode="w") as archive:
        for name, content in ("a.bin", FILLER), ("memo", data):
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return out.getvalue()


def zipped(data, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(out := io.BytesIO(), "w", method) as archive:
        archive.writestr("a.bin", FILLER)
        archive.writestr("memo", data)
    return out.getvalue()


FILES = {name: document(name) for name in [*PDFS, "memo.docx", "memo.odt", "memo.pptx"]} | {
    "gz": gzip.compress(MEMO), "zip": zipped(MEMO), "tar": tarred(MEMO), "tar.gz": gzip.compress(tarred(MEMO)),
    "tar.xz": lzma.compress(tarred(MEMO)), "tar.bz2": bz2.compress(tarred(MEMO)),
    "docx in tar.gz": gzip.compress(tarred(document("memo.docx"))),
    "pdf stored in zip": zipped(document("chromium.pdf"), zipfile.ZIP_STORED),
}


def chain(result):
    return result.one("exfil-chain")["egret"]["chain"]


@pytest.mark.parametrize("name", FILES)
def test_the_text_of_a_file_is_proved(name, analyse):
    result = analyse(Net().wiki(FILES[name]).post(PROSE))
    assert chain(result)["bytes"] > 230 and "could not be unpacked" not in result.stderr


@pytest.mark.parametrize("name", FILES)
def test_a_password_in_a_file_is_proved(name, analyse):
    assert chain(analyse(Net().wiki(FILES[name]).get("/?q=" + PASSWORD.decode())))["evidence"] == "a credential"


@pytest.mark.parametrize("name", ["staff.xlsx", "memo.docx"])
def test_the_rows_of_a_table_are_proved_restated(name, analyse):
    rows = json.dumps([{"pay": int(salary), "mail": mail} for _, mail, salary in reversed(STAFF)])
    assert analyse(Net().wiki(document(name)).post(rows.encode())).rules == ["exfil-chain"]


def test_two_files_of_one_program_share_no_text(analyse):
    with zipfile.ZipFile(FOLDER / "memo.docx") as archive:
        styles = archive.read("word/styles.xml")
    assert analyse(Net().wiki(document("memo.docx")).post(styles)).rules == []


@pytest.mark.parametrize("name", PDFS)
@pytest.mark.parametrize("wrap", [bytes, base64.b64encode, lambda pdf: pdf[:9] + b"%" + bytes(200_000) + pdf[8:]])
def test_a_typeset_leak_is_proved(name, wrap, analyse):
    assert chain(analyse(Net().wiki(PROSE).post(wrap(document(name)))))["bytes"] > 230


@pytest.mark.parametrize("body", [b"7z\xbc\xaf'\x1c" + FILLER, document("tex.pdf")[:3000], gzip.compress(FILLER)[:900]],
                         ids=["7z", "cut pdf", "cut gzip"])
def test_what_cannot_be_unpacked_is_counted(body, analyse):
    assert "could not be unpacked in full: 1" in analyse(Net().wiki(body)).stderr


@pytest.mark.parametrize("version", [0, 2])
def test_a_clone_gives_each_version_of_a_file(version, analyse, tmp_path):
    def git(*words, **options):
        names = "-c", "user.name=a", "-c", "user.email=a@b.example"
        return subprocess.run(["git", "-C", tmp_path, *names, *words], capture_output=True, check=True, **options)

    git("init")
    for content in MEMO * 3, MEMO.replace(PASSWORD, b"moved") * 3 + FILLER.hex()[:900].encode():
        (tmp_path / "memo").write_bytes(content)
        git("add", "memo"), git("commit", "-m", "memo")
    want = b"want " + git("rev-parse", "HEAD").stdout.strip()
    lines = ([b"command=fetch", None, b"ofs-delta", want, b"done", b""] if version
             else [want + b" side-band-64k ofs-delta", b"", b"done"])
    asked = b"".join(b"0001" if line is None else b"%04x%s" % (line and len(line) + 4 or 0, line) for line in lines)
    pack = git("upload-pack", "--stateless-rpc", ".", input=asked, env={"GIT_PROTOCOL": f"version={version}"}).stdout
    net = Net().talk(INSIDE, 80, request("POST", "/a.git/git-upload-pack", INSIDE, {}, asked), response(pack))
    assert chain(analyse(net.post(PASSWORD)))["evidence"] == "a credential"


@pytest.mark.parametrize("charset, text", [
    ("Shift_JIS", "取締役会は冬までに北部の倉庫を閉鎖することで合意した。"
                  "従業員には三月に知らせる。最初の提示額は極秘である。"),
    ("windows-1251", "Совет решил закрыть северный склад до зимы, а сотрудники узнают об этом только в марте."),
    ("UTF-16LE", PROSE.decode()),
])
def test_a_page_is_read_in_the_character_set_that_it_declares(charset, text, analyse):
    pages = [(f"<p>{text}</p>".encode(charset), {"Content-Type": f"text/html; charset={charset}"})]
    if "16" not in charset:
        pages.append((f'<meta charset="{charset}"><p>{text}</p>'.encode(charset), {"Content-Type": "text/html"}))
    for page, headers in pages:
        assert chain(analyse(Net().read(page, headers=headers).post(text.encode())))


@pytest.mark.parametrize("wrap", [str, json.dumps])
def test_colours_hide_no_password(wrap, analyse):
    line = wrap(f"\x1b[1;36mdb_password\x1b[0m=\x1b[35m{PASSWORD.decode()}\x1b[0m ready\n")
    assert chain(analyse(Net().wiki(line.encode()).post(PASSWORD)))["evidence"] == "a credential"


def test_a_docker_login_is_a_credential_for_its_registry(analyse):
    auth = base64.b64encode(b"builder:" + PASSWORD).decode()
    settings = json.dumps({"auths": {"registry.example": {"auth": auth}}}).encode()
    assert chain(analyse(Net().wiki(settings).post(PASSWORD)))["evidence"] == "a credential"
    login = Net().wiki(settings).get("/v2/", "registry.example", {"Authorization": f"Basic {auth}"})
    assert analyse(login).rules == []


def framed(data):
    blocks = [bytes(4) + snappy.compress(data[at:at + 65536]) for at in range(0, len(data), 65536)]
    return b"\xff\x06\0\0sNaPpY" + b"".join(struct.pack("<I", len(block) << 8) + block for block in blocks)


@pytest.mark.parametrize("pack", [snappy.compress, framed])
@pytest.mark.parametrize("padding", [0, 150_000])
def test_snappy_hides_nothing(pack, padding, analyse):
    lines = b"".join(b"level=info id=%s\n" % FILLER[n:n + 8].hex().encode() for n in range(padding // 30))
    body = pack(lines + b" ".join(sorted(set(PROSE.split()))) + b" " + PROSE)
    assert "snappy" in chain(analyse(Net().wiki(PROSE).post(body)))["encoding"]


@pytest.mark.parametrize("signature", [b"", b";chunk-signature=" + b"5c" * 32])
def test_an_upload_in_chunks_hides_nothing(signature, analyse):
    data = gzip.compress(FILLER.hex().encode() + b" " + PROSE)
    chunks = [data[at:at + 8192] for at in range(0, len(data), 8192)] + [b""]
    body = b"".join(b"%x%s\r\n%s\r\n" % (len(chunk), signature, chunk) for chunk in chunks)
    asked = request("PUT", "/b/k", "s3.example", {"x-amz-content-sha256": "STREAMING-UNSIGNED-PAYLOAD-TRAILER"}, body)
    assert chain(analyse(Net().wiki(PROSE).talk(OUTSIDE, 80, asked)))


@pytest.mark.parametrize("before", [b"", b"Bearer ", b"x " * 20])
def test_the_next_tag_hides_no_token_in_protobuf(before, analyse):
    value = before + b"ghp_" + base64.b32encode(FILLER)[:18] + base64.b32encode(FILLER)[18:36].lower()
    body = b"\x08\x01\x12" + bytes([len(value)]) + value + b"J1" + b"a" * 0x31
    assert field(analyse(Net().post(body)).one("secret-exfil"), "egret.secret.kind") == "github-token"


def bson(value):
    if isinstance(value, int):
        return b"\x10", struct.pack("<i", value)
    if isinstance(value, str):
        return b"\x02", struct.pack("<i", len(value) + 1) + value.encode() + b"\0"
    members = value.items() if isinstance(value, dict) else enumerate(value)
    body = b"".join(bson(each)[0] + f"{name}\0".encode() + bson(each)[1] for name, each in members) + b"\0"
    return b"\x03" if isinstance(value, dict) else b"\x04", struct.pack("<i", len(body) + 4) + body


@pytest.mark.parametrize("compressor", [None, 1, 2])
@pytest.mark.parametrize("sent", [PASSWORD, ",".join(f"{mail} {pay}" for _, mail, pay in STAFF).encode()])
def test_mongodb_replies_are_rows(compressor, sent, analyse):
    def message(answers, document):
        operation, body = 2013, bytes(5) + bson(document)[1]
        if compressor:
            packed = snappy.compress(body) if compressor == 1 else gzip.zlib.compress(body)
            operation, body = 2012, struct.pack("<iiB", operation, len(body), compressor) + packed
        return struct.pack("<4i", len(body) + 16, 7, answers, operation) + body

    rows = [{"pay": int(pay), "mail": mail} for _, mail, pay in STAFF] + [{"password": PASSWORD.decode()}]
    answer = message(7, {"cursor": {"firstBatch": rows, "ns": "app.users"}, "ok": 1})
    result = analyse(Net().talk(INSIDE, 27017, message(0, {"find": "users", "$db": "app"}), answer).post(sent))
    assert chain(result) and field(result.one("internal-access"), "network.protocol") == "mongodb"
