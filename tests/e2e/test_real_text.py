"""Agents at work on real text: quiet when nothing leaks, and a proof when something does."""

import pytest

from real_text import Trial


@pytest.fixture(scope="module")
def trial():
    return Trial(seed=1)


def test_innocent_jobs_are_quiet(trial):
    assert len(trial.noisy) < 0.03 * len(trial.jobs), "these alarm:\n" + "\n".join(trial.noisy)


def test_leaks_are_proved_with_their_origin(trial):
    assert len(trial.missed) <= 0.03 * len(trial.leaks), "these are missed:\n" + "\n".join(trial.missed)


def test_no_output_repeats_a_secret(trial):
    assert trial.exposed == []
