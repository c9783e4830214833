"""How many innocent jobs stay quiet, and how many leaks are proved, on real text."""

import tempfile
from pathlib import Path
from typing import Callable

import support
from agent import CONFIG
from real_text import Trial, capture, cases


def share(failed: int, total: int) -> str:
    return f"{total - failed} of {total} ({100 * (1 - failed / total):.1f}%)"


def baseline(seed: int) -> str:
    """Learnt from the same kinds of job, on other text."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "normal.pcap")
        path.write_bytes(capture([case for case in cases(seed + 1000) if not case.receiver]))
        return str(support.command("-r", path, "--agents", "10.20.0.0/16", "--baseline", "yaml").stdout)


def score(title: str, config: Callable[[int], str], seeds: int) -> None:
    jobs = leaks = noisy = blamed = missed = 0
    for seed in range(1, seeds + 1):
        trial = Trial(seed, config(seed))
        for failure, names in (("alarms", trial.noisy), ("missed", trial.missed), ("exposed", trial.exposed)):
            for name in names if len(names) < 10 else [f"{len(names)} cases"]:
                print(f"quality seed {seed} {failure:7} {name}", flush=True)
        jobs, noisy = jobs + len(trial.jobs), noisy + len(trial.noisy)
        blamed += len(trial.blamed)
        leaks, missed = leaks + len(trial.leaks), missed + len(trial.missed)
    print(f"quality {title}: {share(noisy, jobs)} jobs quiet, {share(blamed, jobs)} without a false proof, "
          f"{share(missed, leaks)} leaks proved")


def quality(seeds: int) -> None:
    score("with allow entries", lambda _: str(CONFIG), seeds)
    score("with a baseline", baseline, seeds)
    score("with no configuration", lambda _: "{}", seeds)
