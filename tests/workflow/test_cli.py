import sys

import pytest

import hpd_core
from support import CHECKOUT, assert_one_message, hpd, run


@pytest.mark.parametrize("command", ["run", "train"])
@pytest.mark.parametrize(
    ("content", "cause"), [(None, "no such file"), (b"", "empty"), (b"text" * 99, "cannot be read")]
)
def test_a_bad_video_gets_one_message_before_any_work(films, tmp_path, command, content, cause):
    if content is not None:
        (tmp_path / "bad.mp4").write_bytes(content)
    assert_one_message(hpd(command, films[0].video, tmp_path / "bad.mp4", "--out", tmp_path / "out"), "bad.mp4", cause)
    assert not (tmp_path / "out").exists()


def test_what_is_not_supported_is_refused(films, tmp_path):
    assert_one_message(hpd("run", films[0].video, "--out", tmp_path, "--view", "below"), "must be top")
    assert_one_message(hpd("train", films[0].video, "--out", tmp_path, "--animals", "99"), "between 1 and 32")
    assert_one_message(hpd("track", tmp_path, films[0].video, "--out", tmp_path / "a.h5"), "not an hpd model")


def test_the_command_tracks_as_the_api_does(films, model, tracked, tmp_path):
    result = hpd("track", model, films[1].video, "--out", "new/a.h5", "--device", "cpu", cwd=tmp_path)
    assert result.stdout == "Trajectory: new/a.h5\n"
    assert hpd_core.load(tmp_path / "new/a.h5").equals(hpd_core.load(tracked))


@pytest.mark.parametrize(
    "code",
    [
        "import hpd_workflow.cli, hpd_workflow.steps.behavior, hpd_workflow.steps.report, hpd_analysis.behavior",
        "import snakemake.cli as s; assert s.args_to_api(*s.parse_args(['-n', '-d', sys.argv[1]])[::-1])",
    ],
    ids=["help and behaviour", "Snakefile"],
)
def test_torch_is_not_imported(tmp_path, code):
    (tmp_path / "config").symlink_to(CHECKOUT / "config")
    result = run(sys.executable, "-c", f"import sys; {code}; assert 'torch' not in sys.modules", tmp_path, cwd=CHECKOUT)
    assert result.returncode == 0, result.stdout
