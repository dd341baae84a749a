"""Writes to a folder that outlast a power cut. Delta Lake itself flushes nothing."""

import errno
import os
import secrets
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

_NOTHING_TO_FLUSH = (errno.EINVAL, errno.EROFS)  # the answers of file systems that are read-only


def write(path: Path, content: bytes, *, publish: Callable[[Path, Path], None] = os.link) -> None:
    """The name appears only once all of the content is on the device. With `os.replace` it may exist."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{path.name}#{secrets.randbits(48)}")  # as Delta Lake names its own
    try:
        draft.write_bytes(content)
        _flush(draft)
        publish(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def flush(files: Iterable[Path], folders: Iterable[Path]) -> None:
    for file in files:
        with suppress(FileNotFoundError):  # the log was cut meanwhile
            _flush(file)
    for folder in folders:
        with suppress(PermissionError):  # not ours to read, or on Windows
            _flush(folder)


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDWR if sys.platform == "win32" else os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in _NOTHING_TO_FLUSH:
            raise
    finally:
        os.close(descriptor)
