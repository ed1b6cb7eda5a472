"""hpd as a user installs it."""

import pandas as pd

from support import install, succeed


def test_a_git_url_installs_the_same_files_as_the_wheel(repository, installed, tmp_path):
    def files(environment):
        (packages,) = environment.glob("lib/python*/site-packages")
        found = (path for path in packages.glob("hpd_*/**/*") if path.is_file() and path.suffix != ".pyc")
        return {path.relative_to(packages): path.read_bytes() for path in found}

    assert files(install(tmp_path, f"git+{repository.as_uri()}")) == files(installed) != {}


def test_the_demo_runs_from_an_empty_folder(installed, tmp_path):
    succeed(installed / "bin/hpd", "demo", cwd=tmp_path)
    results = tmp_path / "demo/results/simulated"
    assert pd.read_csv(results / "behavior/scores.csv")["f1"].min() > 0.85
    assert "Simulated data" in (results / "report.html").read_text()
