import os

import pytest

from parfimi.cluster.launch import find_launcher
from parfimi.cluster.team import Team
from parfimi.job import resources

MB = 2**20


@pytest.fixture
def cgroups(tmp_path, monkeypatch):
    """Lays out a machine of 16 cores, with these cgroups."""

    def forget():
        resources._cgroup_memory.cache_clear()
        resources._cgroup_cores.cache_clear()

    def lay_out(membership, files):
        for name, text in {"membership": membership, **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")

    monkeypatch.setattr(resources, "CGROUP_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(resources, "CGROUP_ROOT", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(16)), raising=False)
    forget()
    yield lay_out
    forget()


class Node(Team):
    def __init__(self, masks):
        self.masks, self.size = masks, len(masks)

    def allgather(self, value):
        return self.masks


def shares(team):
    return resources.fair_threads(team), resources.fair_memory(team)


def test_cgroup_2_limits_of_an_ancestor(cgroups):
    files = {"job/memory.max": 600 * MB, "job/step/memory.max": "max"}
    cgroups("0::/job/step", files | {"job/cpu.max": "max 100000", "cpu.max": "350000 100000"})
    assert shares(Team()) == (4, 600 * MB)
    assert shares(Node([set(range(16))] * 2)) == (2, 300 * MB)


def test_cgroup_1_in_a_container(cgroups):
    files = {"memory/memory.limit_in_bytes": 500 * MB}
    files |= {"cpu,cpuacct/cpu.cfs_quota_us": 200000, "cpu,cpuacct/cpu.cfs_period_us": 100000}
    cgroups("5:memory:/docker/a\n4:cpu,cpuacct:/docker/a\n3:cpuset:/docker/a", files)
    assert shares(Team()) == (2, 500 * MB)


def test_slurms_grant(cgroups, monkeypatch):
    monkeypatch.setenv("SLURM_CPUS_ON_NODE", "6")
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "0")
    monkeypatch.setenv("SLURM_MEM_PER_CPU", "100")
    assert shares(Node([set(range(16))] * 2)) == (3, 300 * MB)


def test_cores_are_shared_by_those_who_may_use_them(cgroups):
    assert resources.fair_threads(Node([set(range(16)), set(range(8)), {20}])) == 12
    assert resources.fair_threads(Node([set(range(16))] * 20)) == 1


def test_a_system_without_affinity(cgroups, monkeypatch):
    monkeypatch.delattr(os, "sched_getaffinity")
    assert resources.fair_threads(Team()) == os.cpu_count()


def test_binding_that_leaves_cores_idle(cgroups, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: set(range(16 if process else 1)))
    assert "2 of 16 cores" in resources.binding_warning(Node([{0}, {1}]), 1, launched=True)
    assert resources.binding_warning(Node([{core} for core in range(16)]), 1, launched=True) is None
    assert resources.binding_warning(Team(), 1, launched=False) is None


@pytest.mark.parametrize(
    ("environment", "found"),
    [
        ({"SLURM_PROCID": "0", "SLURM_NTASKS": "20"}, None),
        ({"SLURM_PROCID": "3", "SLURM_STEP_NUM_TASKS": "20"}, (3, 20)),
        (
            {"SLURM_PROCID": "1", "SLURM_STEP_NUM_TASKS": "2", "PMI_RANK": "7", "PMI_SIZE": "8"},
            (7, 8),
        ),
        ({"PMIX_RANK": "2"}, (2, None)),
    ],
)
def test_finding_the_launcher(environment, found, monkeypatch):
    monkeypatch.setattr(os, "environ", environment)
    launcher = find_launcher()
    assert (launcher and launcher[1:]) == found
