"""Seeds with packed files. PDFs are also given with their streams unpacked, where a change can reach the text."""

import re
import zlib

import test_documents
from seeds_stores import INTERNAL_SERVER, as_pieces


def opened(pdf: bytes) -> bytes:
    def plain(match: re.Match[bytes]) -> bytes:
        text = zlib.decompressobj().decompress(match[1])
        return b"stream\n" + (b"" if b"\0" in text else text) + b"endstream"

    return re.sub(rb"stream\r?\n(x.*?)endstream", plain, pdf, flags=re.S).replace(b"/FlateDecode", b"[]")


def seeds() -> dict[str, list[bytes]]:
    memo = test_documents.MEMO
    blob = b"\xb0\x10" + zlib.compress(memo)
    delta = b"\x65" + bytes([len(blob) & 0x7F]) + zlib.compress(b"\x10\x10\x91\x02\x40\x03new")
    pack = b"PACK\0\0\0\2\0\0\0\2" + blob + delta
    pdfs = [opened(test_documents.document(name)) for name in test_documents.PDFS]
    files = [test_documents.document(name) for name in ("staff.xlsx", "memo.docx", "reportlab.pdf")]
    document = test_documents.bson({"cursor": {"firstBatch": [{"a": "text", "b": [1, 2]}]}})[1]
    message = (len(document) + 21).to_bytes(4, "little") + bytes(8) + b"\xdd\x07" + bytes(7) + document
    tar = test_documents.tarred(memo)
    return {
        "files": [*pdfs, *files, b"0008NAK\n%04x\x01%s0000" % (len(pack) + 5, pack), tar[tar.index(b"memo\0"):]],
        "decoders": [test_documents.framed(memo * 2)],
        "stores": [as_pieces([(False, message), (True, message)], INTERNAL_SERVER)],
    }
