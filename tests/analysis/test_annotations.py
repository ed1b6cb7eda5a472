import csv

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hpd_analysis.annotations import Annotations, Bout, behaviors_in, read_annotations
from hpd_core import InputError
from hpd_core.tables import read_table, write_table


def read(tmp_path, text):
    (tmp_path / "a.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_annotations(tmp_path / "a.csv")


@pytest.mark.parametrize(
    "text",
    [
        "start,stop,behavior\n0.5,2,walk\n3,4.25,side rear\n",
        "\ufeffStart,STOP,Behaviour\r\n0.5,2,walk\r\n3,4.25,side rear",
        "start;stop;behavior\n0,5;2;walk\n3;4,25;side rear\n",
        "behavior\tnote\tstart\tstop\nwalk\t\t0.5\t2\nside rear\tunsure\t3\t4.25\n",
        "Cohort 2, day 1\n\nstart,stop,behavior,,\n\n0.5,2,walk,,\n,,,,\n3,4.25,side rear,,\n",
        ' start , stop , behavior\r 0.5 , 2 , walk \r"3", "4.25", "side  rear"\r',
        "sep=;\nstart;stop;behavior\n0.5;2;walk\nstart;stop;behavior\n3;4.25;side rear\n",
    ],
)
def test_tables_as_people_save_them_mean_the_same(tmp_path, text):
    assert read(tmp_path, text).bouts == [(0.5, 2, "walk"), (3, 4.25, "side rear")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no header"),
        ("begin,end,behavior\n1,2,walk\n", "start, stop, behavior"),
        ("start,stop,behavior\n", "no bouts"),
        ("start,stop,behavior\n1,2,walk\n5,4,walk\n", "line 3: runs from 5 to 4"),
        ("start,stop,behavior\n1,nan,walk\n", "plain number"),
        ("start,stop,behavior\n0:01,0:02,walk\n", "plain number"),
        ("start,stop,behavior\n1,2,\n", "behavior is empty"),
        ("start,stop,behavior\n1,5,2,5,walk\n", "more cells"),
        ("start;stop;behavior\n1;1,250;walk\n", "decimals or thousands"),
        ("start,stop,behavior,video\n1,2,walk,a\n1,2,walk,b\n", "more than one video"),
        ("start,stop,Stop,behavior\n1,2,3,walk\n", "more than one column"),
        ('start,stop,behavior\n1,2,"walk\n3,4,rear\n', "quotation"),
        ("start,stop,behavior\n1,2,walk\0\n", "control character"),
        ("start,stop,behavior\n1,2,time\n", "Rename"),
        ("start,stop,behavior\n1,2,léchage\n".encode("cp1252"), "UTF-8"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named(tmp_path, text, cause):
    with pytest.raises(InputError, match=f"a.csv.*{cause}"):
        read(tmp_path, text)


def test_only_the_scored_time_is_labelled(tmp_path):
    annotations = Annotations(tmp_path, [Bout(1, 3, "Walk"), Bout(2, 3, "sniff"), Bout(4, 5, "walk")])
    assert behaviors_in([annotations]) == ["sniff", "Walk"]
    labels = annotations.labels(np.arange(6.0), ["sniff", "Walk"])
    np.testing.assert_array_equal(labels.T, [[np.nan, 0, 1, 0, 0, np.nan], [np.nan, 1, 1, 0, 1, np.nan]])


def test_times_in_frames_do_not_fit_the_recording(tmp_path):
    with pytest.raises(InputError, match=r"runs to 900 s, but its recording lasts 30\.0 s"):
        Annotations(tmp_path, [Bout(0, 900, "walk")]).require_within(30)


@given(text=st.text('=+-@ab,;"é ', min_size=1).map(str.strip).filter(bool))
def test_text_survives_a_table_and_is_never_a_formula(tmp_path_factory, text):
    path = tmp_path_factory.mktemp("table") / "a.csv"
    write_table(path, ["name", "value"], [[text, -1.5]])
    assert read_table(path, ["name", "value"])[0].cells == {"name": text, "value": "-1.5"}
    assert list(csv.reader(path.read_text().splitlines()))[1][0][0] not in "=+-@"
