"""What is measured."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Case:
    job: str
    """A command; `python` (lists to a result in memory); or `frame` (one-hot frame to frame)."""
    data: str
    options: dict[str, Any] = field(default_factory=dict)
    form: str = "dat"
    """How the input is stored: see `inputs.FORMS`."""
    output: str | None = None
    """A file name, for a RAM disk; without one, results go to the null device."""
    mpi: bool = False
    """A rank per core in place of a thread per core."""

    @property
    def name(self) -> str:
        options = (f"{name}={value}" for name, value in self.options.items())
        extras = (self.form != "dat" and f"from {self.form}", self.output and f"to {self.output}")
        return " ".join([self.job, self.data, *options, *filter(None, extras), *["mpi"] * self.mpi])

    @property
    def target(self) -> str:
        return self.options.get("target", "frequent")


def _case(job: str, data: str, min_count: int, **settings: Any) -> Case:
    storage = {name: settings.pop(name) for name in ("form", "output", "mpi") if name in settings}
    return Case(job, data, {"min_count": min_count, **settings}, **storage)


def _write(target: str, data: str, min_count: int) -> Case:
    return _case("mine", data, min_count, target=target, output="sets.txt")


_ONE_CONSEQUENT = {"min_confidence": 0.8, "max_consequent": 1}

GROUPS = {
    "count": [
        _case("count", "chess", 640),
        _case("count", "connect", 20000),
        _case("count", "mushroom", 20),
        _case("count", "covtype", 6),
        _case("count", "retail", 3),
        _case("count", "online_retail", 60),
        _case("count", "BMS-WebView-1", 32),
        _case("count", "T10I4D100K", 2),
        _case("count", "T100I1P2000PL10TL40", 100),
        _case("count", "T500I0.1P100PL20TL50", 90000),
        _case("count", "T500I1P100PL20TL50", 36000),
        _case("count", "T500I0.4P250PL10TL120", 150000),
        _case("count", "T500I0.4P250PL20TL80", 45000),
        _case("count", "T10000I17P10000PL4TL10", 3000),
    ],
    "write": [
        _case("mine", "chess", 1000),
        _case("mine", "retail", 3),
        _write("closed", "chess", 1000),
        _write("closed", "connect", 10000),
        _write("closed", "retail", 3),
        _write("maximal", "chess", 640),
        _write("maximal", "connect", 5000),
        _write("maximal", "T10I4D100K", 3),
        _case("rules", "chess", 1600, **_ONE_CONSEQUENT),
        _case("rules", "retail", 5, **_ONE_CONSEQUENT),
    ],
    "jobs": [
        _case("count", "T10000I17P10000PL4TL10", 3000, algorithm="apriori"),
        _write("generators", "chess", 1400),
        _write("generators", "retail", 5),
        Case("python", "retail", {"top_k": 1000}),
        Case("python", "chess", {"top_k": 1000}),
        _case("count", "connect", 5000, max_length=6),
        _case("mine", "chess", 640, min_length=17),
        _case("count", "retail", 3, include=39, exclude=48),
        _case("rules", "chess", 2000, min_confidence=0.8),
        _case("recommend", "retail", 20, min_confidence=0.1),
        _case("estimate", "chess", 300),
    ],
    "unseen": [
        _case("count", "chess", 2400),
        _case("count", "retail", 100),
        _case("count", "T200I5P1000PL6TL20", 40),
        _case("count", "T50I0.2P40PL12TL30", 2500),
        _case("count", "T5I20P5000PL6TL500", 120),
        _case("count", "skewed", 30),
        _case("count", "duplicated", 2000),
        _write("closed", "T200I5P1000PL6TL20", 40),
        _write("maximal", "skewed", 30),
    ],
    "formats": [
        *(
            _case("count", "T1000I17P10000PL4TL10", 1000, form=form)
            for form in ("words", "gzip", "basket", "long", "parquet")
        ),
        _case("count", "connect", 55000, form="onehot"),
        *(
            _case("mine", "chess", 1400, output=f"sets.{suffix}")
            for suffix in ("txt", "csv", "jsonl", "parquet")
        ),
    ],
    "interfaces": [
        _case("python", "chess", 1800),
        _case("python", "retail", 100),
        _case("frame", "chess", 1800),
        _case("frame", "retail", 100),
        _case("count", "T500I0.4P250PL20TL80", 45000, mpi=True),
    ],
}
