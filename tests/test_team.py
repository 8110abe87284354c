"""Exchanges between ranks, and the parts of the four phases that only ranks show."""

import json
import random

import numpy as np
import pytest

import parfimi
from tests.support import DATA, command, needs_data, on_ranks


def check_exchanges(comm):
    from parfimi.cluster import mpi

    mpi.MAX_MESSAGE, mpi.REDUCE_PIECE = 24, 16  # Every message is now cut into pieces.
    team = mpi.MpiTeam(comm)
    outgoing = [{"rows": np.arange(team.rank * 7 + to, dtype=np.uint8)} for to in range(team.size)]
    for source, value in enumerate(team.alltoall(outgoing)):
        assert value["rows"].tolist() == list(range(source * 7 + team.rank))
    assert team.sum(np.arange(11)).tolist() == [team.size * n for n in range(11)]
    assert team.broadcast(team.rank, root=2) == 2
    assert team.gather(team.rank) == ([] if team.rank else [0, 1, 2])
    for collective in (team.barrier, lambda: team.node.sum(np.ones(3)), lambda: team.allgather(1)):
        with pytest.raises(KeyError, match="only here"), team.together():
            if team.rank == 1:
                raise KeyError("only here")
            collective()
    assert team.allgather(team.rank) == [0, 1, 2]


def test_exchanges_are_cut_into_pieces_and_errors_reach_every_rank():
    on_ranks(3, check_exchanges, timeout=60)


def check_short_of_memory(comm):
    from parfimi.job import scatter

    waves, hand_overs, mine_wave, unpack = [], [], scatter.Wave, scatter.RowCourier.unpack
    scatter.Wave = lambda *fields: waves.append(1) or mine_wave(*fields)
    scatter.RowCourier.unpack = lambda *args: hand_overs.append(1) or unpack(*args)
    rng = random.Random(0)
    rows = [rng.sample(range(900), 9) for _ in range(30000)]
    rows += [rng.sample(range(900, 930), 22) for _ in range(300)]  # All the work is here.
    for target in ("frequent", "closed", "maximal"):
        job = {"min_count": 9, "target": target, "max_length": 8 if target == "frequent" else 5}
        expected = parfimi.count(rows, **job)
        blind = {"db_sample": 2, "algorithm": "eclat", "threads": 1, "memory": "1M"}
        assert parfimi.count(rows[comm.rank :: comm.size], comm=comm, **job, **blind) == expected
    assert len(waves) > 12
    assert comm.size == 1 or comm.allreduce(len(hand_overs))


@pytest.mark.parametrize("ranks", [1, 3])
def test_data_beyond_memory_is_mined_in_waves_and_work_travels_with_its_rows(ranks):
    on_ranks(ranks, check_short_of_memory)


@needs_data
def test_qkp_lowers_replication_and_only_a_dynamic_schedule_hands_work_over(tmp_path):
    def stats(name, *options):
        job = ("count", DATA / name, "--threads", 1, "--stats", tmp_path / "stats.json")
        done = command(*job, *options, ranks=4)
        assert done.returncode == 0, done.stderr
        record = json.loads((tmp_path / "stats.json").read_text())
        return record["replication"], sum(rank["tasks_taken_over"] for rank in record["ranks"])

    static = ("mushroom.dat.gz", "--min-support", "0.001", "--static")
    (lpt, taken), (qkp, _) = stats(*static), stats(*static, "--scheduler", "qkp")
    assert 1 < qkp < lpt <= 4 and taken == 0
    assert stats("chess.dat.gz", "--min-count", 400, "--itemset-sample", 1)[1] > 0
