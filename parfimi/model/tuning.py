"""How to run. No value here can change an answer."""

import re
from dataclasses import dataclass
from numbers import Real
from typing import Any

from parfimi.model.errors import InputError
from parfimi.model.query import check_choice, check_whole

CHOICES = {
    "algorithm": ("auto", "eclat", "apriori"),
    "counter": ("auto", "replicated", "partitioned", "shared"),
    "sampler": ("reservoir", "coverage-seq", "coverage-par"),
    "scheduler": ("lpt", "qkp"),
    "weigh": ("work", "count"),
}
MAX_THREADS = 4096


def parse_size(value: Any) -> int:
    """Bytes from a number, or from text such as 600M or 1.5GB; units are powers of 1024."""
    match = re.fullmatch(r"(\d+\.?\d*)\s*([kmgt]?)i?b?", str(value).strip().lower())
    if not match or float(match[1]) == 0:
        raise InputError(f"--memory must be a size such as 600M or 4G, not {value!r}")
    return int(float(match[1]) * 1024 ** " kmgt".index(match[2] or " "))


@dataclass(frozen=True)
class Tuning:
    threads: int | None = None
    """Per rank. By default, its fair share of the cores that it may use."""
    memory: Any = None
    """Bytes per rank, once constructed. By default, its fair share of what the job may use."""
    checkpoint: str | None = None
    checkpoint_interval: float = 10.0
    """Seconds between saves."""
    max_results: int | None = None
    seed: int = 0
    algorithm: str = "auto"
    counter: str = "auto"
    sampler: str = "reservoir"
    scheduler: str = "lpt"
    weigh: str = "work"
    """Whether the schedule balances predicted work or, as the paper does, numbers of itemsets."""
    static: bool = False
    alpha: float = 0.1
    db_sample: int | None = None
    db_epsilon: float = 0.0163
    db_delta: float = 0.01
    itemset_sample: int | None = None
    itemset_epsilon: float = 0.0008
    itemset_delta: float = 0.01
    rho: float = 0.001

    def __post_init__(self) -> None:
        for name, choices in CHOICES.items():
            check_choice(getattr(self, name), _flag(name), choices)
        for name in ("threads", "max_results", "db_sample", "itemset_sample"):
            check_whole(getattr(self, name), _flag(name))
        check_whole(self.seed, "--seed", least=0)
        if (self.threads or 0) > MAX_THREADS:
            raise InputError(f"--threads must be at most {MAX_THREADS}, not {self.threads}")
        for name in ("alpha", "db_epsilon", "db_delta", "itemset_epsilon", "itemset_delta", "rho"):
            value = getattr(self, name)
            if not isinstance(value, Real) or not 0 < float(value) <= 1:
                raise InputError(f"{_flag(name)} must be above 0 and at most 1, not {value!r}")
        if not isinstance(self.checkpoint_interval, Real) or not self.checkpoint_interval > 0:
            raise InputError("--checkpoint-interval must be a number of seconds above 0")
        if self.memory is not None:
            object.__setattr__(self, "memory", parse_size(self.memory))


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")
