"""Namespaces of a test's own: no route out, and every process ends with them."""

import os
import shlex
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support import ROOT

SYSTEM_TESTS = bool(os.environ.get("PARFIMI_TEST_SYSTEM"))
BRIDGE_NETWORK = "10.77.0"

_SET_UP = f"""
set -e
mount -t tmpfs tmpfs /dev/shm  # MPI names segments by job and process ids, which sandboxes share.
ip link set lo up
ip link add br0 type bridge
ip address add {BRIDGE_NETWORK}.254/24 dev br0
ip link set br0 up
"""


def system_test(what):
    """Skipped unless asked for; when asked for, a missing program is a failure."""
    reason = f"{what}: set PARFIMI_TEST_SYSTEM=1, with the packages that .ci/run installs"
    return pytest.mark.skipif(not SYSTEM_TESTS, reason=reason)


needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="network namespaces need root")


class Sandbox:
    def __init__(self, holder, folder, env):
        self.folder, self._env = folder, env
        spaces = f"/proc/{holder}/ns"
        self._enter = ["nsenter", f"--net={spaces}/net", f"--mount={spaces}/mnt"]
        self._enter += [f"--ipc={spaces}/ipc"]
        self._enter += [f"--pid={spaces}/pid_for_children", f"--wd={folder}"]

    def run(self, *words, check=True, env=None):
        done = subprocess.run(
            [*self._enter, *map(str, words)],
            capture_output=True,
            text=True,
            timeout=300,
            env={**self._env, **(env or {})},
        )
        assert not (check and done.returncode), done.stdout + done.stderr
        return done


@contextmanager
def sandbox(folder, script="", **env):
    """Network, mount, IPC and process namespaces, in which `script` has run."""
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}:/usr/sbin"
    env = {**os.environ, "PATH": path, "PYTHONPATH": str(ROOT), **env}
    log = shlex.quote(str(folder / "sandbox.log"))
    keep = f"{{ {_SET_UP}{script}\n}} >{log} 2>&1; echo ready; read -r"
    spaces = ["unshare", "--net", "--ipc", "--pid", "--fork", "--mount-proc", "--kill-child"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*spaces, "bash", "-c", keep], env=env, cwd=folder, **pipes) as holder:
        assert holder.stdout.readline(), (folder / "sandbox.log").read_text()
        yield Sandbox(holder.pid, folder, env)


def wait_for(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return value
