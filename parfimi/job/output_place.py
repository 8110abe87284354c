"""What an output path stands for, and how a finished result takes that name."""

import errno
import os
import re
import shutil
import stat
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from parfimi.model.errors import InputError, LimitError, ParfimiError

STANDARD_OUTPUT, STREAM, NULL, FILE, FOLDER = "standard output", "stream", "null", "file", "folder"
PART_NAME = re.compile(r"part-\d{5,}\.(txt|jsonl|csv|parquet)(\.\w+)?")
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class Place(NamedTuple):
    kind: str
    name: str
    """As the user gave it."""
    path: Path = Path()


@contextmanager
def writing(name: Any, failure: type[ParfimiError] = ParfimiError) -> Iterator[None]:
    """Turn the system's errors into one line that names the output."""
    try:
        yield
    except OSError as error:
        cause = "the pipe was closed" if error.errno == errno.EPIPE else error.strerror or error
        failure = LimitError if error.errno in _NO_ROOM else failure
        raise failure(f"cannot write to {name}: {cause}") from None


def locate(given: Any, inputs: Iterable[Any] = ()) -> Place:
    """Refuses a path whose present content must not be replaced."""
    name = "-" if given is None else os.fsdecode(given)
    if not name:
        raise InputError("the output's name is empty")
    with writing(name, InputError):
        target = 1 if name == "-" else os.path.expanduser(name)
        found = _status(target)
        if found and stat.S_ISREG(found.st_mode):
            _spare_inputs(name, [found], inputs)
        if name == "-" or (found and _is_standard_output(found)):
            return Place(STANDARD_OUTPUT, STANDARD_OUTPUT)
        if found and not (stat.S_ISREG(found.st_mode) or stat.S_ISDIR(found.st_mode)):
            null = stat.S_ISCHR(found.st_mode) and found.st_rdev == os.stat(os.devnull).st_rdev
            return Place(NULL if null else STREAM, name, Path(str(target)))
        place = Place(FOLDER if name.endswith("/") else FILE, name, Path(str(target)).resolve())
        if found:
            _check_replaceable(place, inputs)
        return place


def _status(path: Any) -> os.stat_result | None:
    with suppress(FileNotFoundError):
        return os.stat(path)
    return None


def _is_standard_output(found: os.stat_result) -> bool:
    """Such as /dev/stdout: a file that the shell opened there must be appended to, not replaced."""
    with suppress(OSError):
        return os.path.samestat(found, os.fstat(1)) and not stat.S_ISCHR(found.st_mode)
    return False


def _spare_inputs(name: str, replaced: list[os.stat_result], inputs: Iterable[Any]) -> None:
    for source in map(os.fsdecode, inputs):
        files = Path(source).rglob("*") if os.path.isdir(source) else [source]
        for file in files:
            with suppress(OSError):  # The reader reports an input that it cannot open.
                found = os.stat(0 if file == "-" else file)
                if any(os.path.samestat(found, other) for other in replaced):
                    raise InputError(f"the output {name} would overwrite the input {file}")


def _check_replaceable(place: Place, inputs: Iterable[Any]) -> None:
    if not os.access(place.path, os.W_OK):
        raise InputError(f"cannot write to {place.name}: it is read-only")
    if place.kind == FILE and place.path.is_dir():
        raise InputError(f"{place.name} is a folder: name a file, or end it in / for a part a rank")
    if place.kind == FOLDER:
        entries = list(place.path.iterdir())
        foreign = [e for e in entries if not (PART_NAME.fullmatch(e.name) and e.is_file())]
        if foreign or os.path.ismount(place.path) or place.path.samefile("."):
            raise InputError(f"{place.name} is not an earlier result: name a new folder")
        _spare_inputs(place.name, [entry.stat() for entry in entries], inputs)


def make_staging(place: Place) -> Path:
    """A private folder beside the result, which is built in there under the name `result`."""
    with writing(place.name, InputError):
        prefix = f"{place.path.name[:50]}.unfinished-"
        return Path(tempfile.mkdtemp(prefix=prefix, dir=place.path.parent))


def rename_into_place(staging: Path, place: Place) -> None:
    """An earlier result passes on its group and permissions, and stays if this fails."""
    result, earlier = staging / "result", staging / "earlier"
    if found := _status(place.path):
        with suppress(OSError):  # Not everyone may set a group, and not every disk has modes.
            os.chown(result, -1, found.st_gid)
        with suppress(OSError):
            result.chmod(stat.S_IMODE(found.st_mode))
    if found and place.kind == FOLDER:
        _check_replaceable(place, ())
        place.path.rename(earlier)
    try:
        result.replace(place.path)
    except BaseException:
        if earlier.exists() and not place.path.exists():
            earlier.rename(place.path)
        raise


def open_stream(place: Place, buffering: int = -1) -> BinaryIO:
    if place.kind == STANDARD_OUTPUT:
        sys.stdout.flush()
        return open(1, "wb", buffering, closefd=False)
    with writing(place.name, InputError):
        return open(place.path, "wb", buffering)


@contextmanager
def whole_file(given: Any, inputs: Iterable[Any] = ()) -> Iterator[BinaryIO]:
    """One process's file, which takes its name only when complete. None is standard output."""
    place = locate(given, inputs)
    if place.kind == FOLDER:
        raise InputError(f"{place.name} names a folder, and a file is needed")
    if place.kind != FILE:
        with writing(place.name), open_stream(place) as stream:
            yield stream
        return
    staging = make_staging(place)
    try:
        with writing(place.name):
            with (staging / "result").open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            rename_into_place(staging, place)
    finally:
        shutil.rmtree(staging, ignore_errors=True)
