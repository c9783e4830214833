"""Real text, read at run time from Debian packages that ./dev installs."""

import gzip
import html
import json
import random
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

PYTHON = Path("/usr/lib/python3.11")
PROJECTS = ("asyncio", "email", "importlib", "multiprocessing", "unittest", "xml")
LICENCES = ("Apache-2.0", "BSD", "GPL-2", "GPL-3", "LGPL-2.1", "MPL-2.0")
SCRIPTS = ("ru", "ja", "ko", "zh_CN")


@cache
def text_of(path):
    data = path.read_bytes()
    return (gzip.decompress(data) if path.suffix == ".gz" else data).decode(errors="replace")


@cache
def files(folder, pattern, least=3000, most=10**8):
    found = sorted(path for path in Path(folder).glob(pattern) if least <= path.stat().st_size <= most)
    if not found:
        raise FileNotFoundError(f"no {pattern} in {folder}: install text_packages, which ./dev lists")
    return found


def modules(most=10**8):
    return files(PYTHON, "[a-z]*.py", most=most)


def headers(most=10**8):
    return files("/usr/include/linux", "*.h", most=most)


def service_models(most=10**8):
    return files("/usr/lib/python3/dist-packages/botocore/data", "*/*/service-2.json", 60_000, most)


def project(name):
    return files(PYTHON / name, "**/*.py", most=40_000)


def licence(name):
    return text_of(Path("/usr/share/common-licenses") / name)


def visible_text(page):
    """What a page-reading tool hands to the model."""
    shown = re.sub(r"(?s)<head>.*?</head>|<!--.*?-->|<[^>]*>", "", page)
    return re.sub(r"\n\s*\n", "\n\n", html.unescape(shown)).strip()


def web_pages():
    pages = map(text_of, files("/usr/share/doc/libffi8/html", "*.html"))
    return [page for page in pages if len(visible_text(page)) > 700]


@cache
def paragraphs_of(model):
    operations = json.loads(text_of(model))["operations"].values()
    marked_up = re.findall(r"<p>(.*?)</p>", "".join(entry.get("documentation", "") for entry in operations))
    return [text for text in map(visible_text, marked_up) if 250 <= len(text) <= 900]


@cache
def foreign_paragraphs(language):
    (manual,) = files(f"/usr/share/man/{language}/man1", "man.1.gz")
    plain = re.sub(r"\\f[A-Z]|\\[&%|^]|\\(?=-)", "", text_of(manual))
    blocks = (" ".join(block.split()) for block in re.split(r"(?m)^[.'].*$", plain))
    return [text for text in blocks if 250 <= len(text.encode()) <= 1200 and len(text.encode()) > 1.5 * len(text)]


@dataclass
class Shelf:
    """The text of one side. No two shelves hold the same item, but they share whatever real texts share."""

    modules: list
    headers: list
    models: list
    pages: list
    paragraphs: list
    foreign: list


def shelves(seed, count):
    rng = random.Random(seed)
    models = rng.sample(service_models(300_000), 36)
    prose = sorted({text for model in models for text in paragraphs_of(model)})
    foreign = sorted({text for language in SCRIPTS for text in foreign_paragraphs(language)})
    kinds = (modules(30_000), headers(20_000), models, web_pages(), prose, foreign)
    shuffled = [rng.sample(kind, len(kind)) for kind in kinds]
    return [Shelf(*(kind[n::count] for kind in shuffled)) for n in range(count)]
