import pickle

import h5py
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hpd_core
from hpd_core import InputError
from hpd_core.trajectory import Poses
from hpd_core.trajectory_file import read_trajectory, write_trajectory
from support import trajectory_of


def write(path, trajectory, cuts=()):
    pieces = map(Poses._make, zip(*(np.split(values, cuts) for values in trajectory.poses), strict=True))
    write_trajectory(path, ((piece, None) for piece in pieces), trajectory.skeleton, trajectory.provenance)
    return path


@given(frames=st.integers(1, 30), parts=st.integers(1, 14), seed=st.integers(0, 99))
def test_what_is_written_in_pieces_reads_back(tmp_path_factory, frames, parts, seed):
    random = np.random.default_rng(seed)
    position = random.uniform(0, 500, (frames, parts, 2)) @ [1, 1j]
    position[random.random(frames) < 0.2] = complex(np.nan, np.nan)
    trajectory = trajectory_of(position)
    again = read_trajectory(write(tmp_path_factory.mktemp("h5") / "a.h5", trajectory, list(range(7, frames, 7))))
    for before, after in zip(trajectory.poses, again.poses, strict=True):
        np.testing.assert_array_equal(before, after)
    assert (again.skeleton.names, again.provenance) == (trajectory.skeleton.names, trajectory.provenance)


def test_pandas_sees_one_deeplabcut_table(tracked):
    table = pd.read_hdf(tracked)
    assert table.columns.names == ["scorer", "bodyparts", "coords"]
    assert table.columns.get_level_values("coords").tolist() == ["x", "y", "likelihood"] * 24
    assert table.index.tolist() == list(range(720))
    pd.testing.assert_frame_equal(table, hpd_core.load(tracked), check_column_type=False)


def test_opening_a_file_runs_no_code_from_it(tmp_path):
    class Touch:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    path = write(tmp_path / "a.h5", trajectory_of(np.ones((3, 2), complex)))
    with h5py.File(path, "r+") as file:
        file["df_with_missing/table"].attrs["values_block_0_kind"] = np.bytes_(pickle.dumps(Touch(), 0))
    with pytest.raises(InputError, match="ask to run"):
        hpd_core.load(path)
    assert not (tmp_path / "ran").exists()


def test_a_failed_write_leaves_the_earlier_file(tmp_path):
    trajectory = trajectory_of(np.ones((3, 2), complex))
    before = write(tmp_path / "a.h5", trajectory).read_bytes()

    def pieces():
        yield trajectory.poses, None
        raise InputError("the drive was unplugged")

    with pytest.raises(InputError):
        write_trajectory(tmp_path / "a.h5", pieces(), trajectory.skeleton, {})
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


def test_half_a_file_is_refused(tracked, tmp_path):
    (tmp_path / "a.h5").write_bytes(tracked.read_bytes()[:200_000])
    with pytest.raises(InputError, match="not a whole hpd trajectory"):
        hpd_core.load(tmp_path / "a.h5")
