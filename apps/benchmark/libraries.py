"""The miners that are called from Python, parfimi among them.

Each function does what is off the clock, and returns what is on it.
"""

import atexit
import contextlib
import io
import os
from collections import Counter
from collections.abc import Callable
from typing import Any

from apps.benchmark.cases import Case
from apps.benchmark.inputs import onehot_frame, read_rows
from apps.benchmark.trial import Answer, Trial, borgelt_answer, by_length, command_answer

Timed = Callable[[], Answer]

MINERS = {
    "pyfim": ("fim", ("eclat", "fpgrowth", "apriori")),
    "rusket": ("rusket", ("fpgrowth", "eclat")),
    "mlxtend": ("mlxtend", ("fpgrowth",)),
    "pyspark": ("pyspark", ("fpgrowth",)),
}
"""For each peer, its module and its miners."""
BORGELT_TARGETS = {"frequent": "s", "closed": "c", "maximal": "m", "generators": "g"}


def takes(peer: str, case: Case) -> bool:
    """Whether a peer can do a case."""
    plain = case.options.keys() <= {"min_count", "top_k"} and case.form == "dat"
    if peer == "pyspark":
        return plain and case.job == "count"
    if peer != "pyfim":
        return plain and case.job in ("python", "frame")
    if case.options.keys() & {"include", "exclude"}:
        return False
    # pyfim cannot write. It only counts the sets of other targets, which flatters it a little.
    return case.job in ("count", "python") or (case.job == "mine" and case.target != "frequent")


def parfimi(trial: Trial, _: str) -> Timed:
    import parfimi

    job, options = trial.case.job, trial.options
    if job == "count":
        return lambda: by_length(parfimi.count(trial.input, **options).items())
    if job in ("mine", "rules", "estimate"):
        return lambda: parfimi_command(trial.arguments(job))
    rows = list(read_rows(trial.input))
    if job == "frame":
        from parfimi.mlxtend import fpgrowth

        frame = onehot_frame(rows)
        return lambda: {"results": len(fpgrowth(frame, trial.min_support, use_colnames=True))}
    if job == "recommend":
        rules = parfimi.rules(trial.input, **options)
        return lambda: {"results": len(rules.recommend(rows))}

    def mine() -> Answer:
        table = parfimi.mine(rows, **options).to_arrow()
        return {"results": len(table), "min_count": int(table["count"].to_numpy().min())}

    return mine


def parfimi_command(arguments: list[str]) -> Answer:
    from parfimi.cli.commands import execute
    from parfimi.cli.parser import parse
    from parfimi.cluster.team import Team

    with contextlib.redirect_stderr(io.StringIO()) as said:
        execute(*parse(arguments), Team())
    return command_answer(said.getvalue())


def pyfim(trial: Trial, miner: str) -> Timed:
    import fim

    case = trial.case
    ready = list(read_rows(trial.input)) if case.form == "dat" else None
    settings = {"target": BORGELT_TARGETS[case.target], "supp": -(trial.min_count or 1)}
    settings["zmax"] = case.options.get("max_length", -1)

    def mine(**more: str) -> Any:
        return getattr(fim, miner)(ready or _parse_for_pyfim(trial), **settings, **more)

    def count() -> Answer:
        counts: Counter[int] = Counter()
        for (length, _), sets in dict(mine(report="#")).items():
            counts[length] += int(sets)
        return borgelt_answer(counts, trial)

    return (lambda: {"results": len(mine())}) if case.job == "python" else count


def _parse_for_pyfim(trial: Trial) -> Any:
    """Where the case is about a layout, reading it is on the clock."""
    import gzip

    import numpy as np
    import pandas

    form = trial.case.form
    if form in ("words", "basket", "gzip"):
        with (gzip.open if form == "gzip" else open)(trial.input, "rt") as file:
            return [line.rstrip().split("," if form == "basket" else " ") for line in file]
    table = (pandas.read_parquet if form == "parquet" else pandas.read_csv)(trial.input)
    if form == "onehot":
        return [np.flatnonzero(row).tolist() for row in table.to_numpy()]
    baskets: dict[int, list[str]] = {}
    for order, product in zip(table["order"].tolist(), table["product"].tolist(), strict=True):
        baskets.setdefault(order, []).append(product)
    return list(baskets.values())


def _frame_miner(mine: Any, trial: Trial) -> Timed:
    frame = onehot_frame(list(read_rows(trial.input)))
    return lambda: {"results": len(mine(frame, trial.min_support, use_colnames=True))}


def mlxtend(trial: Trial, miner: str) -> Timed:
    from mlxtend import frequent_patterns

    return _frame_miner(getattr(frequent_patterns, miner), trial)


def rusket(trial: Trial, miner: str) -> Timed:
    import rusket

    return _frame_miner(getattr(rusket, miner), trial)


def pyspark(trial: Trial, _: str) -> Timed:
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    from pyspark.ml.fpm import FPGrowth
    from pyspark.sql import SparkSession
    from pyspark.sql import functions as sql

    settings = {"driver.host": "127.0.0.1", "driver.memory": "8g", "ui.enabled": "false"}
    builder = SparkSession.builder.master(f"local[{trial.threads}]")
    spark = builder.config(map={f"spark.{name}": on for name, on in settings.items()}).getOrCreate()
    java = spark.sparkContext._gateway.proc
    atexit.register(java.communicate)  # The memory of a child counts once it has been waited for.

    def count() -> Answer:
        words = sql.array_remove(sql.array_distinct(sql.split("value", r"\s+")), "")
        rows = spark.read.text(trial.input).select(words.alias("items"))
        model = FPGrowth(minSupport=trial.min_support, numPartitions=4 * trial.threads).fit(rows)
        return by_length(model.freqItemsets.groupBy(sql.size("items")).count().collect())

    return count
