"""The main job under another MPI library, and between hosts over TCP."""

import json
import re

import pytest

import parfimi
from tests.sandbox import BRIDGE_NETWORK, needs_root, sandbox, system_test
from tests.support import MPIRUN, command

pytestmark = [system_test("Open MPI, and hosts over TCP"), needs_root]

JOB = ["mine", "baskets.dat", "--min-count", "150", "--sort"]
OPEN_MPI = {
    "MPI4PY_LIBMPI": "libmpi.so.40",
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
}
OPEN_MPIRUN = ["mpirun.openmpi", "--oversubscribe"]
HOSTS = ["host1", "host2", "host3", "host4"]
WIRE_HOSTS = f"""
mkdir -p /run/netns && mount -t tmpfs tmpfs /run/netns
cp /etc/hosts hosts && mount --bind hosts /etc/hosts
for n in 1 2 3 4; do
    ip netns add host$n
    ip link add port$n type veth peer name eth0 netns host$n
    ip link set port$n master br0 up
    ip -n host$n address add {BRIDGE_NETWORK}.$n/24 dev eth0
    ip -n host$n link set eth0 up
    ip -n host$n link set lo up
    tc -n host$n qdisc add dev eth0 root tbf rate 1gbit burst 256kb latency 50ms
    echo {BRIDGE_NETWORK}.$n host$n >>hosts
done
"""
IN_PLACE_OF_SSH = """#!/bin/bash
while [[ $1 == -* ]]; do shift; done
exec ip netns exec "$1" unshare --uts bash -c "hostname $1; ${*:2}"
"""


@pytest.fixture
def expected(tmp_path):
    parfimi.generate("T100I1P500PL4TL10", tmp_path / "baskets.dat")
    done = command(*JOB, cwd=tmp_path)
    assert done.stdout.count("\n") > 1000, done.stderr
    return done.stdout


def test_the_main_job_under_open_mpi(tmp_path, expected):
    with sandbox(tmp_path, **OPEN_MPI) as box:
        box.run(*OPEN_MPIRUN, "-n", 20, "parfimi", *JOB, "-o", "sets.txt", "--stats", "stats.json")
        failed = box.run(
            *OPEN_MPIRUN, "-n", 3, "parfimi", "count", "absent.dat", "--top-k=1", check=False
        )
    assert (tmp_path / "sets.txt").read_text() == expected
    assert len(json.loads((tmp_path / "stats.json").read_text())["ranks"]) == 20
    assert (failed.returncode, failed.stderr.count("absent.dat")) == (2, 1)


def test_threads_confined_by_binding_are_pointed_out(tmp_path, expected):
    with sandbox(tmp_path, **OPEN_MPI) as box:
        words = ["-n", 1, "parfimi", *JOB, "--threads", 2]
        bound = box.run(*OPEN_MPIRUN, "--bind-to", "hwthread", *words)
        free = box.run(*OPEN_MPIRUN, "--bind-to", "none", *words)
    assert bound.stdout == free.stdout == expected
    assert "--bind-to none" in bound.stderr and "--bind-to none" not in free.stderr


@pytest.mark.parametrize(
    ("launcher", "library"),
    [([MPIRUN], "Open MPI"), (["env", "-u", "MPI4PY_LIBMPI", *OPEN_MPIRUN], "MPICH")],
)
def test_the_launcher_of_another_library_is_refused(tmp_path, launcher, library):
    with sandbox(tmp_path, **OPEN_MPI) as box:
        done = box.run(*launcher, "-n", 3, "parfimi", *JOB, check=False)
    assert (done.returncode, done.stdout) == (2, "")
    assert len(re.findall(f"started 3 ranks, but the MPI library .{library}", done.stderr)) == 1


def test_four_hosts_over_tcp(tmp_path, expected):
    launcher = tmp_path / "enter-host"
    launcher.write_text(IN_PLACE_OF_SSH)
    launcher.chmod(0o755)
    words = ["-launcher", "ssh", "-launcher-exec", launcher, "-iface", "br0", "-ppn", 2]
    words += ["-hosts", ",".join(HOSTS), "parfimi", *JOB, "-o", "sets.txt", "--stats", "stats.json"]
    with sandbox(tmp_path, WIRE_HOSTS, UCX_TLS="tcp,self") as box:
        box.run(MPIRUN, *words)
        ports = json.loads(box.run("ip", "-json", "-stats", "link", "show", "master", "br0").stdout)
    assert (tmp_path / "sets.txt").read_text() == expected
    ranks = json.loads((tmp_path / "stats.json").read_text())["ranks"]
    sent = sum(step["bytes_sent"] for rank in ranks for step in rank["steps"].values())
    assert len(ranks) == 8
    assert sum(port["stats64"]["rx"]["bytes"] for port in ports) > sent / 2 > 200_000
