"""Time parfimi beside its peers, compare the answers, and print a Markdown table. Linux only."""

import argparse
import json
import re
import sys
import tempfile
from pathlib import Path

from apps.benchmark import show
from apps.benchmark.cases import GROUPS
from apps.benchmark.contest import Settings, hold
from apps.benchmark.libraries import MINERS
from apps.benchmark.programs import PROGRAMS

_PEERS = sorted({*MINERS, *(program.peer for program in PROGRAMS.values())})


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m apps.benchmark", description=__doc__)
    add = parser.add_argument
    add("--data", type=Path, default=Path("data"), help="folder of FIMI sets, as NAME.dat.gz")
    add("--work", type=Path, default=Path("build/benchmark"), help="folder that keeps the inputs")
    add("--scratch", type=Path, default=Path("/dev/shm"), help="a RAM disk for written results")
    add("--programs", type=Path, nargs="+", default=[], help=f"folders of {', '.join(PROGRAMS)}")
    modes = "core: one thread, no start-up; command: the whole process on all cores"
    add("--mode", choices=("core", "command"), default="core", help=modes)
    add("--groups", nargs="+", choices=GROUPS, default=list(GROUPS))
    add("--case", default="", metavar="REGEX", help="only the cases whose name matches")
    without_spark = [peer for peer in _PEERS if peer != "pyspark"]
    add("--peers", nargs="*", choices=_PEERS, default=without_spark, help="default: all but Spark")
    add("--cap", type=float, default=120, help="seconds after which a peer is stopped")
    add("--stop-at", type=float, default=100, help="or after this many times parfimi's time")
    add("--json", type=Path, help="adds each case to this file as it ends, replacing its namesake")
    add("--show", action="store_true", help="measure nothing; show what --json holds")
    add("--chart", type=Path, help="a picture to draw, such as leads.svg")
    add("--list", action="store_true", help="print the names of the cases")
    return parser.parse_args()


def _settings(args: argparse.Namespace, scratch: str) -> Settings:
    args.work.mkdir(parents=True, exist_ok=True)
    found = (folder.absolute() / name for folder in args.programs for name in PROGRAMS)
    programs = {path.name: path for path in found if path.is_file()}
    places = args.data, args.work, Path(scratch)
    return Settings(args.mode, *places, programs, args.peers, args.cap, args.stop_at)


def main() -> int:
    args = _parse()
    cases = [case for group in args.groups for case in GROUPS[group]]
    cases = [case for case in cases if re.search(args.case, case.name)]
    cases = [case for case in cases if args.mode == "command" or not case.mpi]
    if args.list:
        print(*(case.name for case in cases), sep="\n")
        return 0
    saved = json.loads(args.json.read_text()) if args.json and args.json.exists() else {}
    records = saved.setdefault(args.mode, {})
    for case in [] if args.show else cases:
        print(case.name, file=sys.stderr, flush=True)
        with tempfile.TemporaryDirectory(dir=args.scratch) as scratch:
            records[case.name] = hold(case, _settings(args, scratch))
        if args.json:
            args.json.write_text(json.dumps(saved, indent=1))
    chosen = [records[case.name] for case in cases if case.name in records]
    print(show.table(chosen))
    if args.chart:
        show.chart(chosen, args.chart)
    return 1 if show.problems(chosen) else 0


if __name__ == "__main__":
    sys.exit(main())
