"""hpd as a user installs it. Its dependencies are borrowed from this environment, so nothing is downloaded."""

import shutil
import sys
import sysconfig
import venv

import pandas as pd

from support import CHECKOUT, run


def succeed(*command, **options):
    result = run(*command, **options)
    assert result.returncode == 0, result.stdout
    return result.stdout


def install(folder, source):
    """The files that were installed in a new environment."""
    venv.create(folder, symlinks=True)
    (packages,) = folder.glob("lib/python*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    options = ["--no-deps", "--no-index", "--no-build-isolation", "--no-compile", "--ignore-installed"]
    succeed(folder / "bin/python", "-m", "pip", "install", *options, source)
    files = (path for path in packages.glob("hpd_*/**/*") if path.is_file())
    return {path.relative_to(packages): path.read_bytes() for path in files}


def test_a_wheel_and_a_git_url_install_the_same_and_run_the_demo_from_an_empty_folder(tmp_path):
    source = tmp_path / "source"
    for name in succeed("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=CHECKOUT).splitlines():
        if (CHECKOUT / name).exists():
            (source / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, source / name)
    succeed("git", "init", cwd=source)
    succeed("git", "add", ".", cwd=source)
    succeed("git", "-c", "user.name=test", "-c", "user.email=test@example.org", "commit", "-m", "test", cwd=source)
    succeed(sys.executable, "-m", "hatchling", "build", "--directory", tmp_path, "--target", "wheel", cwd=source)
    from_wheel = install(tmp_path / "wheel", next(tmp_path.glob("*.whl")))
    assert from_wheel and from_wheel == install(tmp_path / "git", f"git+{source.as_uri()}")
    shutil.rmtree(source)

    (tmp_path / "empty").mkdir()
    succeed(tmp_path / "wheel/bin/hpd", "demo", cwd=tmp_path / "empty")
    results = tmp_path / "empty/demo/results/simulated"
    assert pd.read_csv(results / "behavior/scores.csv")["f1"].min() > 0.85
    assert "Simulated data" in (results / "report.html").read_text()
