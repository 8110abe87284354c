"""The entry point: settings of the process that must precede every import."""

import gc
import os
import sys

lazy from parfimi.cli.run import run_on_all_ranks


def main() -> int:
    # No step uses BLAS, whose idle threads would spin on every core, for every rank.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Importing Numba makes many objects that all stay, so collecting among them is wasted time.
    gc.set_threshold(500_000)
    sys.set_int_max_str_digits(0)  # One long basket has a count of thousands of digits.
    status = run_on_all_ranks(sys.argv[1:])
    gc.freeze()
    return status
