"""What a power cut leaves of a table in a folder: mended if nothing rests on it, and refused otherwise."""

import os
from collections.abc import Iterable
from pathlib import Path

import msgspec

from swaygraph.core.errors import InputError
from swaygraph.streaming import device
from swaygraph.streaming.journal import CHECKPOINT, ENTRY, LAST_CHECKPOINT, LEDGER, File

_NO_COMMIT = b'{"commitInfo":{"operation":"LOST IN A POWER CUT"}}'
_PARQUET_END = b"PAR1"


def mend_log(table: Path) -> None:
    """Undo the commit or checkpoint that was under way. Delta Lake would skip an empty commit anywhere.

    A torn commit keeps its number, so that processes that mend it together cannot remove a newer one.
    """
    versions = [int(path.stem) for path in table.glob("_delta_log/*.json") if path.stem.isdigit()]
    if not versions:
        return
    first, built_on = min(versions), False
    torn_entries, torn_checkpoints = [], []
    for version in range(max(versions), first - 1, -1):
        entry, checkpoint = table / ENTRY.format(version), table / CHECKPOINT.format(version)
        checkpointed = checkpoint.exists()
        if checkpointed and not checkpoint.read_bytes().endswith(_PARQUET_END):
            if version == first > 0:
                raise _damaged(checkpoint)
            torn_checkpoints.append(checkpoint)
            checkpointed = False
        if _is_json(content := entry.read_bytes()):
            built_on |= LEDGER.encode() in content
        elif versions == [0]:
            raise InputError(f"A power cut tore {entry}. Delete {table}, which holds nothing yet.")
        elif built_on or checkpointed or version == first:
            raise _damaged(entry)
        else:
            torn_entries.append(entry)
        if checkpointed:
            break
    for path in (table / LAST_CHECKPOINT, *torn_checkpoints) if torn_checkpoints else ():
        path.unlink(missing_ok=True)
    for entry in torn_entries:
        device.write(entry, _NO_COMMIT, publish=os.replace)


def require_whole(table: Path, files: Iterable[File]) -> None:
    for file in files:
        if (path := table / file.path).exists() and path.stat().st_size != file.size:
            raise _damaged(path)


def _is_json(lines: bytes) -> bool:
    try:
        return bool(msgspec.json.Decoder().decode_lines(lines))
    except (msgspec.DecodeError, UnicodeDecodeError):
        return False


def _damaged(path: Path) -> InputError:
    return InputError(
        f"{path} is cut short at {path.stat().st_size:,} bytes, as by a power cut, and the table needs it. "
        "Restore the store from a backup, or read the topics into a new store."
    )
