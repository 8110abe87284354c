"""The commands and their options."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

import parfimi
from parfimi.model.errors import InputError
from parfimi.model.query import TARGETS
from parfimi.model.reading import LAYOUTS
from parfimi.model.tuning import CHOICES, Tuning

_EPILOG = """\
examples:
  parfimi mine baskets.dat --min-support 1% -o itemsets.parquet
  parfimi rules orders.csv --transaction order --item product --min-count 50 --min-confidence 60%
  mpirun -n 20 parfimi count baskets.dat --min-count 3

exit status: 0 done, 2 bad usage or input, 3 a limit would be passed,
75 stopped with a checkpoint saved, 1 anything else"""

Section = Callable[[argparse.ArgumentParser], None]


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        # The defaults live in the model, so an option that is not given is absent.
        super().__init__(allow_abbrev=False, argument_default=argparse.SUPPRESS, **settings)

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see {self.prog} --help)")


def parse(arguments: list[str]) -> tuple[str, dict[str, Any]]:
    """The command's name, and the options given, by their names in Python."""
    parser = _Parser(
        prog="parfimi",
        description="Exact frequent itemsets and association rules, alone or under mpirun or srun.",
        epilog=_EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"parfimi {parfimi.__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, (summary, *sections) in _COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        for section in sections:
            section(command)
        command.add_argument("-q", "--quiet", action="store_true", help="say nothing but errors")
    options = vars(parser.parse_args(arguments))
    return options.pop("command"), options


def _inputs(parser: argparse.ArgumentParser) -> None:
    purpose = "files or folders; - for standard input"
    parser.add_argument("inputs", nargs="+", type=Path, metavar="INPUT", help=purpose)
    add = parser.add_argument_group("input").add_argument
    add("--layout", choices=LAYOUTS, help="needed only where the file leaves it open")
    add("--transaction", action="append", metavar="COLUMN", help="id column; repeatable")
    add("--item", metavar="COLUMN", help="the column that holds the items")
    add("--separator", metavar="CHARACTER", help="between fields")
    add("--encoding", metavar="NAME", help="such as cp1252; the default is UTF-8")


def _query(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("threshold (one of)").add_argument
    add("--min-support", metavar="SHARE", help="of the transactions: 0.01 or 1%%")
    add("--min-count", type=int, metavar="N", help="number of transactions")
    add("--top-k", type=int, metavar="K", help="the K commonest sets, and ties at the cut")
    add = parser.add_argument_group("what to mine").add_argument
    add("--target", choices=TARGETS, help="the default is frequent")
    add("--min-length", type=int, metavar="N", help="fewest items in a set")
    add("--max-length", type=int, metavar="N", help="most items in a set")
    add("--include", action="append", metavar="ITEM", help="only sets that hold it; repeatable")
    add("--exclude", action="append", metavar="ITEM", help="ignore this item; repeatable")


def _rules(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("rules").add_argument
    add("--min-confidence", metavar="SHARE", help="0.8 or 80%%")
    add("--min-lift", metavar="LIFT", help="1 is independence")
    add("--max-consequent", type=int, metavar="N", help="most items on the right")
    add("--lhs", action="append", metavar="ITEM", help="only these items on the left; repeatable")
    add("--rhs", action="append", metavar="ITEM", help="only these items on the right; repeatable")
    add("--non-redundant", action="store_true", help="drop rules no better than a more general one")
    add("--significance", metavar="ALPHA", help="Fisher's test, corrected for multiple testing")


def _output(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("output").add_argument
    add("-o", "--output", metavar="FILE", help="text, .csv, .jsonl or .parquet; DIR/ for parts")
    add("--sort", action="store_true", help="in one fixed order, not in search order")
    add("--max-results", type=int, metavar="N", help="fail with status 3 if there are more")
    add("--stats", metavar="FILE.json", help="record time, traffic and memory per rank and step")
    add("--checkpoint", metavar="DIR", help="save finished work here, and resume from it")
    interval = f"between saves (default: {Tuning.checkpoint_interval:g})"
    add("--checkpoint-interval", type=float, metavar="SECONDS", help=interval)


def _text_output(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", metavar="FILE", help="instead of standard output")


def _resources(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("resources (per rank; by default its fair share)").add_argument
    add("--threads", type=int, metavar="N")
    add("--memory", metavar="SIZE", help="such as 600M or 4G")


def _tuning(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("how to run (none of these can change the answer)")

    def add(name: str, purpose: str, **settings: Any) -> None:
        default = getattr(Tuning, name)
        purpose += "" if default is None else f" (default: {default})"
        group.add_argument("--" + name.replace("_", "-"), help=purpose, **settings)

    for name, purpose in {
        "algorithm": "auto counts by levels until Eclat is cheaper",
        "counter": "how threads share a table of counts",
        "sampler": "how itemsets are sampled to plan the schedule",
        "scheduler": "how prefix classes are assigned to ranks",
        "weigh": "balance predicted work, or numbers of itemsets",
    }.items():
        add(name, purpose, choices=CHOICES[name])
    group.add_argument("--static", action="store_true", help="idle ranks take over no work")
    add("seed", "of the samples", type=int, metavar="N")
    add("db_sample", "transactions to sample", type=int, metavar="N")
    add("itemset_sample", "itemsets to sample", type=int, metavar="N")
    for name, purpose in {
        "alpha": "split classes above this part of a rank's share",
        "db_epsilon": "error of a support in the database sample",
        "db_delta": "chance of a larger one",
        "itemset_epsilon": "error of a class's size in the itemset sample",
        "itemset_delta": "chance of a larger one",
        "rho": "relative size of the class that this error is for",
    }.items():
        add(name, purpose, type=float, metavar="X")


def _recommend(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("rules", metavar="RULES", help="a file that `parfimi rules` wrote")
    add("--top", type=int, metavar="N", help="at most N items per basket")
    add("--by", metavar="MEASURE", help="rank by lift, say; the default is confidence")
    add("-o", "--output", metavar="FILE", help="a table (.csv, .jsonl, .parquet) adds the rules")


def _report(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("result", metavar="RESULT", help="itemsets, rules or a --stats file")
    parser.add_argument("-o", "--output", metavar="PAGE.html", required=True)


def _generate(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    names = "quest-retail, quest-kosarak, quest-BMS-POS, or as in T500I0.1P100PL20TL50"
    add("name", metavar="NAME", help=names)
    add("--transactions", type=int, metavar="N", help="instead of the number that NAME gives")
    add("--blend", metavar="FILE", help="mix in the most frequent items of real transactions")
    add("--seed", type=int, metavar="N", help="the same seed gives the same bytes (default: 0)")


def _doctor(parser: argparse.ArgumentParser) -> None:
    purpose = "only print the --mpi= that srun needs for the MPI library"
    parser.add_argument("--srun-mpi", action="store_true", help=purpose)


_MINING = (_output, _resources, _tuning)
_COMMANDS: dict[str, tuple[str, *tuple[Section, ...]]] = {
    "mine": ("find itemsets", _inputs, _query, *_MINING),
    "count": ("count itemsets by length, without listing them", _inputs, _query, *_MINING),
    "rules": ("find association rules", _inputs, _query, _rules, *_MINING),
    "estimate": (
        "predict the size and cost of a job, or choose a threshold",
        *(_inputs, _query, _text_output, _resources, _tuning),
    ),
    "describe": ("show how the input is read, and its shape", _inputs, _text_output, _resources),
    "recommend": ("rank new items for each basket", _recommend, _inputs, _resources),
    "report": ("make one self-contained HTML page of a result", _report),
    "generate": ("make synthetic baskets (IBM Quest model)", _generate, _text_output, _resources),
    "doctor": (
        "check the installation, and compile the kernels ahead of a job",
        _doctor,
        _resources,
    ),
}
