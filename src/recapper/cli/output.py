"""Writing a command's result to a file."""

import os
import re
import tempfile
from collections.abc import Iterable
from pathlib import Path

from recapper.errors import InputError

_OPENING = 1000  # characters


def check_output(path: Path, kind: str, opening: re.Pattern[str]) -> None:
    """Before the work, so that none is wasted. Only a file of the same kind is replaced, known by its opening."""
    if path.is_dir() or not path.parent.is_dir():
        raise InputError(f"{path} cannot be written. Name a file in a folder that exists.")
    try:
        if path.exists() and not _begins_with(path, opening):
            raise InputError(f"{path} exists, and is not {kind}. Name another file.")
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from error


def write_output(path: Path, parts: Iterable[str]) -> None:
    """Readable by its owner alone, since it may quote a conversation. An earlier file gives way only to a whole one."""
    try:
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            (draft := Path(folder, path.name)).touch(mode=0o600)
            with draft.open("w", encoding="utf-8", errors="backslashreplace", newline="\n") as file:
                file.writelines(parts)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from error


def _begins_with(path: Path, opening: re.Pattern[str]) -> bool:
    if not path.is_file():
        return False
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return not (text := file.read(_OPENING)) or bool(opening.match(text))
