"""Which files each commit appended. Each cut of the log passes on a summary of what it takes."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, Self

import msgspec

LEDGER, APPENDED, SUMMARY = "swaygraph.ledger", "swaygraph.appended", "swaygraph.journal"
ENTRY, CHECKPOINT = "_delta_log/{:020}.json", "_delta_log/{:020}.checkpoint.parquet"
LAST_CHECKPOINT = "_delta_log/_last_checkpoint"


class File(NamedTuple):
    path: str
    rows: int
    size: int
    written: float

    @property
    def kind(self) -> str:
        return self.path.partition("/")[0].removeprefix("kind=")


class Journal(msgspec.Struct):
    """Complete for the versions above `after`, up to `through`."""

    after: int
    through: int
    files: dict[int, list[File]]

    @classmethod
    def read(cls, version: int, history: Iterable[Mapping[str, Any]]) -> Self:
        """From the commits up to this version, newest first."""
        journal, summary = cls(version, version, {}), None
        for commit in history:
            journal.after, summary = commit["version"] - 1, summary or commit.get(SUMMARY)
            if appended := commit.get(APPENDED):
                journal.files[commit["version"]] = [File(*file) for file in appended]
        if summary and (earlier := msgspec.json.decode(summary, type=cls)).through >= journal.after:
            journal.after, journal.files = min(journal.after, earlier.after), earlier.files | journal.files
        return journal

    def between(self, after: int, through: int) -> list[File] | None:
        if not self.after <= after <= through <= self.through:
            return None
        return [
            file
            for version in sorted(self.files)
            if after < version <= through
            for file in self.files[version]
        ]

    def written_since(self, moment: float) -> "Journal":
        too_old = [version for version, files in self.files.items() if files[0].written < moment]
        after = max([self.after, *too_old])
        return Journal(
            after, self.through, {version: self.files[version] for version in self.files if version > after}
        )
