"""How many innocent jobs stay quiet, and how many leaks are proved, on real text."""

from real_text import Trial


def share(failed: int, total: int) -> str:
    return f"{total - failed} of {total} ({100 * (1 - failed / total):.1f}%)"


def quality(seeds: int) -> None:
    jobs = leaks = noisy = missed = 0
    for seed in range(1, seeds + 1):
        trial = Trial(seed)
        for failure, names in (("alarms", trial.noisy), ("missed", trial.missed), ("exposed", trial.exposed)):
            for name in names:
                print(f"quality seed {seed} {failure:7} {name}", flush=True)
        jobs, noisy = jobs + len(trial.jobs), noisy + len(trial.noisy)
        leaks, missed = leaks + len(trial.leaks), missed + len(trial.missed)
    print(f"quality {share(noisy, jobs)} jobs quiet, {share(missed, leaks)} leaks proved")
