"""The batch scripts, on a real SLURM of two nodes."""

import json
import re
import tempfile
from pathlib import Path

import pytest

import parfimi
from tests.sandbox import needs_root, sandbox, system_test, wait_for
from tests.support import ROOT, command

pytestmark = [system_test("SLURM"), needs_root]

START = """
mkdir state n1 n2
mungekey --keyfile=munge.key
munged --force --key-file=$PWD/munge.key --socket=$PWD/munge.sock --pid-file=$PWD/munge.pid \
    --log-file=$PWD/munge.log --seed-file=$PWD/munge.seed
slurmctld -c
slurmd -N n1
slurmd -N n2
"""
SMALL = ["baskets.dat", "--min-count", "2000"]
LONG = ["baskets.dat", "--min-count", "120", "--checkpoint-interval", "0.2"]


@pytest.fixture(scope="module")
def slurm():
    with tempfile.TemporaryDirectory() as name:  # A short path, since it holds sockets.
        folder = Path(name)
        settings = (ROOT / "tests" / "slurm.conf").read_text().replace("$D", name)
        (folder / "slurm.conf").write_text(settings)
        (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        parfimi.generate("T20I0.1P100PL10TL30", folder / "baskets.dat")
        with sandbox(folder, START, SLURM_CONF=f"{name}/slurm.conf") as box:
            wait_for(lambda: box.run("sinfo", "-h", "-o", "%D %t").stdout == "2 idle\n", 60)
            yield box


class Batch:
    def __init__(self, slurm, *words, env=None):
        self.slurm = slurm
        files = ["--output=%j.out", "--error=%j.err"]
        self.id = slurm.run("sbatch", "--parsable", *files, *words, env=env).stdout.strip()

    def text(self, suffix):
        path = self.slurm.folder / f"{self.id}.{suffix}"
        return path.read_text() if path.exists() else ""

    def finish(self, status=0):
        def ended():
            shown = self.slurm.run("scontrol", "show", "job", self.id).stdout
            return re.search("JobState=(COMPLETED|FAILED|TIMEOUT|CANCELLED)", shown) and shown

        shown = wait_for(ended)
        assert f"ExitCode={status}:0" in shown, shown + self.text("err")
        return shown


def script(name):
    return ROOT / "slurm" / f"{name}.sbatch"


def alone(slurm, *arguments):
    done = command(*arguments, cwd=slurm.folder)
    assert done.returncode == 0 and done.stdout.count("\n") > 3, done.stderr
    return done.stdout


@pytest.mark.parametrize(("name", "ranks"), [("rank-per-core", 20), ("rank-per-node", 2)])
def test_a_script_runs_as_it_is(slurm, name, ranks):
    expected = alone(slurm, "mine", *SMALL, "--sort")
    files = ["-o", f"{name}.txt", "--stats", f"{name}.json"]
    Batch(slurm, script(name), "mine", *SMALL, "--sort", *files).finish()
    assert (slurm.folder / f"{name}.txt").read_text() == expected
    assert len(json.loads((slurm.folder / f"{name}.json").read_text())["ranks"]) == ranks


def test_the_status_of_bad_input_is_the_jobs(slurm):
    job = Batch(slurm, "--ntasks=4", script("rank-per-core"), "mine", "absent.dat", "--top-k=1")
    job.finish(status=2)
    assert job.text("err").count("absent.dat") == 1


def test_a_long_job_saves_and_requeues_itself(slurm):
    job = Batch(slurm, "--nodes=2", "--ntasks=3", script("requeue"), "count", *LONG)
    wait_for((slurm.folder / f"parfimi-{job.id}.checkpoint" / "manifest.json").exists)
    slurm.run("scancel", "--signal=USR1", job.id)  # What SLURM sends ahead of the time limit.
    assert "Restarts=1" in job.finish()
    assert job.text("out") == alone(slurm, "count", *LONG)


def test_the_scaling_sweep(slurm):
    job = Batch(slurm, "--nodes=2", "--ntasks=3", script("scaling"), "count", *SMALL)
    job.finish()
    assert [line.split()[0] for line in job.text("out").splitlines()] == ["ranks", "1", "2", "3"]
    runs, expected = slurm.folder / f"parfimi-{job.id}.scaling", alone(slurm, "count", *SMALL)
    for ranks in (1, 2, 3):
        assert (runs / f"{ranks}.out").read_text() == expected
        assert len(json.loads((runs / f"{ranks}.json").read_text())["ranks"]) == ranks


def test_mpirun_inside_a_batch_job(slurm):
    line = f"mpirun -iface lo -n 4 parfimi count {' '.join(SMALL)} --stats inside.json"
    job = Batch(slurm, "--nodes=2", "--ntasks-per-node=2", "--wrap", line)
    job.finish()
    assert job.text("out") == alone(slurm, "count", *SMALL)
    assert len(json.loads((slurm.folder / "inside.json").read_text())["ranks"]) == 4


def test_a_script_picks_pmix_for_open_mpi(slurm):
    words = ["--nodes=1", "--ntasks=3", script("rank-per-core"), "count", *SMALL]
    job = Batch(slurm, *words, env={"MPI4PY_LIBMPI": "libmpi.so.40"})
    job.finish()
    assert job.text("out") == alone(slurm, "count", *SMALL)


def test_srun_without_mpi_is_refused(slurm):
    done = slurm.run("srun", "--mpi=none", "-n3", "parfimi", "count", *SMALL, check=False)
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.count("srun started 3 ranks") == 1


def test_memory_follows_the_grant(slurm):
    job = Batch(slurm, "--nodes=1", "--ntasks=2", "--mem=1000M", script("rank-per-core"), "doctor")
    job.finish()
    assert re.search(r"memory per rank: +500 MB", job.text("out"))
