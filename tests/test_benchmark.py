"""The benchmark counts a peer's time only if the answer is right."""

import gzip
import json
import sys

import pytest

from apps.benchmark import show
from tests.support import ROOT, python

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the benchmark binds to a core")

# In place of chess: three items, each pair and the triple frequent at the case's count of 2400.
BASKETS = b"1 2 3\n" * 2400 + b"4\n"
PEERS = {
    "fim_all": "printf '8\n1\n3\n3\n1\n'",
    "lcm": "printf '8\n1\n3\n4\n'",
    "eclat": "exec sleep 30",
}


def test_right_wrong_and_slow_peers(tmp_path):
    (tmp_path / "chess.dat.gz").write_bytes(gzip.compress(BASKETS))
    for name, script in PEERS.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    folders = [f"--{name}={tmp_path}" for name in ("data", "work", "scratch", "programs")]
    saved, chart = tmp_path / "times.json", tmp_path / "leads.svg"
    words = ["--case=chess min_count=2400", f"--json={saved}", f"--chart={chart}", "--cap=2"]
    done = python(
        "-m", "apps.benchmark", *folders, *words, "--peers", "lcm3", "lcm5", "borgelt", cwd=ROOT
    )
    (record,) = json.loads(saved.read_text())["core"].values()
    assert record["parfimi"]["answer"]["results"] == 7
    outcomes = {peer["miner"]: peer["outcome"] for peer in record["peers"]}
    assert outcomes == {"fim_all": "done", "lcm": "differs", "eclat": "stopped"}
    assert done.returncode == 1 and "| lcm3 fim_all |" in done.stdout
    assert "Not counted: count chess min_count=2400: lcm5 lcm differs" in done.stdout
    assert chart.stat().st_size


def test_a_stopped_peer_gives_a_lower_bound():
    own = {"outcome": "done", "seconds": 2, "answer": {}}
    records = [
        {"case": outcome, "parfimi": own, "peers": [{"peer": "p", "miner": "m", **peer}]}
        for outcome, seconds in (("done", 4), ("stopped", 16))
        for peer in [{"outcome": outcome, "seconds": seconds}]
    ]
    assert "2 cases: over 4.0x on geometric average, 2.0x at worst" in show.table(records)
