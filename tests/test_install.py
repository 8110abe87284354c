"""A fresh environment outside the checkout, as a user would make it."""

import gzip
import os
import subprocess
import sys

from tests.sandbox import system_test
from tests.support import DATA, ROOT, command, needs_data

pytestmark = [system_test("installing from a wheel and from git"), needs_data]

JOB = ["mine", "retail.dat", "--min-support", "0.1%"]


def test_a_wheel_and_a_git_url(tmp_path):
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    env["NUMBA_CACHE_DIR"] = str(tmp_path / "kernels")
    python, mpirun = tmp_path / "env/bin/python", tmp_path / "env/bin/mpirun"

    def run(*words):
        done = subprocess.run(words, cwd=tmp_path, env=env, capture_output=True, timeout=600)
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout.decode()

    def mined(*launcher):
        run(*launcher, python, "-m", "parfimi", *JOB, "-o", "sets.txt")
        lines = (tmp_path / "sets.txt").read_text().splitlines()
        (tmp_path / "sets.txt").unlink()
        return sorted(sorted(line.split()) for line in lines)

    (tmp_path / "retail.dat").write_bytes(gzip.decompress((DATA / "retail.dat.gz").read_bytes()))
    lines = command(*JOB, cwd=tmp_path).stdout.splitlines()
    expected = sorted(sorted(line.split()) for line in lines)
    assert len(expected) == 7589

    run(sys.executable, "-m", "venv", "env")
    run("git", "clone", "--quiet", ROOT, "clone")
    run(python, "-m", "pip", "wheel", "--no-deps", "./clone")
    (wheel,) = tmp_path.glob("parfimi-*.whl")
    run(python, "-m", "pip", "install", "--no-compile", wheel)
    assert mined() == expected
    run(python, "-m", "pip", "install", f"{wheel}[mpich]")
    assert mined(mpirun, "-n", "20") == expected

    run(python, "-m", "pip", "uninstall", "--yes", "parfimi")
    run(python, "-m", "pip", "install", f"git+file://{ROOT}")
    assert mined(mpirun, "-n", "20") == expected
    assert run(tmp_path / "env/bin/parfimi", "--version").startswith("parfimi ")
    (package,) = tmp_path.glob("env/lib/*/site-packages/parfimi")
    assert (package / "py.typed").exists() and (package / "report/page.html").exists()
