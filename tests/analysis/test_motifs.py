import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hpd_analysis import behavior
from hpd_analysis.motifs import SWITCH_COST, likeliest_path
from hpd_analysis.settings import BehaviorSettings
from hpd_core.simulation import simulate_motion
from support import annotated_tracks


@given(st.integers(0, 10**6))
def test_the_path_is_the_best_of_all(seed):
    fits = np.random.default_rng(seed).normal(0, SWITCH_COST, (5, 3))
    best = max(
        itertools.product(range(3), repeat=5),
        key=lambda path: fits[range(5), path].sum() - SWITCH_COST * np.count_nonzero(np.diff(path)),
    )
    assert tuple(likeliest_path(fits)) == best


def test_motifs_mean_the_same_behaviour_in_every_recording_and_their_tables_add_up(tmp_path):
    tracks, _ = annotated_tracks(tmp_path / "tracks", range(3))
    out = behavior.motifs(tracks, tmp_path / "motifs", fps=30, settings=BehaviorSettings(motifs=8))
    bouts, usage, transitions = (pd.read_csv(out / f"{name}.csv") for name in ("bouts", "usage", "transitions"))
    motifs = bouts["motif"].to_numpy().repeat(((bouts["stop"] - bouts["start"]) * 30).round().astype(int))
    truth = np.concatenate([simulate_motion(40, seed).behavior for seed in range(3)])
    assert pd.crosstab(motifs, truth).max(axis=1).sum() > 0.85 * len(truth)
    assert usage.groupby("recording")["share"].sum().tolist() == pytest.approx([1] * 3, abs=1e-3)
    assert usage["bouts"].sum() == len(bouts) == transitions["count"].sum() + 3
    page = (out / "report.html").read_text()
    assert 'alt="Usage, durations and transitions' in page and page.count("<video") >= 8
