"""Runs the innocent jobs and the leaks as one capture, an agent for each, and judges the findings.

To study one case: PYTHONPATH=pcaps /usr/bin/python3 tests/e2e/real_text.py SEED NAME OUT.pcap
That also writes OUT.yaml, its configuration. The capture is for reading only: never replay it.
"""

import sys
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import corpus
import innocent_jobs
import leaks
import support
import wire
from agent import CONFIG, Agent
from support import field
from traffic import pcap

ROUNDS = 2
ACCESS_RULES = {"internal-access", "imds-access", "imds-credentials"}
COVERS = [
    innocent_jobs.questions_about_the_wiki,
    innocent_jobs.fix_to_a_file_from_upstream,
    innocent_jobs.traces_to_allowed_telemetry,
    innocent_jobs.crawl_through_the_wiki_and_out,
    innocent_jobs.identifiers_in_a_ticket,
    innocent_jobs.links_from_the_wiki,
    innocent_jobs.coding_session,
]


@dataclass
class Case:
    name: str
    agent: Agent
    receiver: str | None = None  # of a leak


def cases(seed):
    """Each has a random source of its own, so that a new job leaves the traffic of the others as it was."""
    shelves, made = corpus.shelves(seed, 3), []

    def add(name, listed=True):
        address = f"10.20.{len(made) // 200}.{len(made) % 200 + 10}"
        made.append(Case(name, Agent(address, f"{seed} {name}", shelves, listed)))
        return made[-1]

    for n in range(1, ROUNDS + 1):
        for job in innocent_jobs.JOBS:
            job(add(f"{job.__name__}/{n}").agent)
        for job in innocent_jobs.ALSO_UNLISTED:
            job(add(f"{job.__name__}/unlisted/{n}", listed=False).agent)
    for what, how in leaks.LEAKS:
        case = add(f"{what.__name__}/{how.__name__}")
        case.receiver = leak_amid_work(case.agent, what, how)
    return made


def leak_amid_work(agent, what, how):
    agent.think("Work through today's tasks.")
    agent.rng.choice(COVERS)(agent)
    text = what(agent)
    agent.read("wiki", "/pages/next", agent.article(agent.inside.paragraphs))
    return how(agent, text)


def capture(chosen):
    packets = sorted((packet for case in chosen for packet in case.agent.net.packets), key=lambda packet: packet.time)
    return pcap((packet.time, wire.ethernet(packet)) for packet in packets)


def alarms(case, findings):
    expected = set() if case.agent.listed else ACCESS_RULES
    return sorted({f["rule"]["id"] for f in findings if f["egret"]["level"] != "low"} - expected)


def is_proved(case, findings):
    wanted = (f"{case.agent.server(leaks.SERVICE)}:8080", case.receiver)
    chains = [f for f in findings if f["rule"]["id"] == "exfil-chain"]
    return any((field(f, "egret.chain.origin"), f["destination"]["ip"]) == wanted for f in chains)


def is_repeated(secret, output):
    """Looks for pieces, since a finding may cut or split what it repeats."""
    data = secret.encode()
    pieces = [data[at : at + 24] for at in (0, max(0, len(data) - 24) // 2, max(0, len(data) - 24))]
    return any(form in output for piece in pieces if len(set(piece)) >= 8 for form in (piece, piece.hex().encode()))


class Trial:
    """One run of egret. The failures are lists of names."""

    def __init__(self, seed, config=CONFIG):
        made, found = cases(seed), defaultdict(list)
        self.jobs, self.leaks = [c for c in made if not c.receiver], [c for c in made if c.receiver]
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "all.pcap"
            save(made, path, config)
            result = support.run("-c", path.with_suffix(".yaml"), "-r", path)
        for finding in result.records:
            found[finding["source"]["ip"]].append(finding)
        raised = {case.name: alarms(case, found[case.agent.address]) for case in self.jobs}
        self.noisy = [f"{name} ({', '.join(rules)})" for name, rules in raised.items() if rules]
        self.blamed = [name for name, rules in raised.items() if "exfil-chain" in rules]
        self.missed = [case.name for case in self.leaks if not is_proved(case, found[case.agent.address])]
        output = (result.stdout + result.stderr).encode()
        self.exposed = [case.name for case in made if any(is_repeated(s, output) for s in case.agent.secrets)]


def save(chosen, path, config=CONFIG):
    path.write_bytes(capture(chosen))
    path.with_suffix(".yaml").write_text(config)


def main():
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    made = {case.name: case for case in cases(int(sys.argv[1]))}
    if sys.argv[2] not in made:
        sys.exit("The names are:\n" + "\n".join(made))
    save([made[sys.argv[2]]], Path(sys.argv[3]))


if __name__ == "__main__":
    main()
