"""Reads the statements in this folder.

A file opens with comments. The first is its summary, and `Parameters: $user, $limit = 20` gives the
defaults as JSON. A parameter with no default is a user's id.
"""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

_PARAMETERS = "Parameters:"


@dataclass(frozen=True)
class Query:
    name: str
    summary: str
    notes: str
    statement: str
    """Without its comments."""
    defaults: dict[str, Any]

    @classmethod
    def read(cls, path: Path) -> Self:
        text = path.read_text(encoding="utf-8")
        header = re.split(r"\n(?!//)", text, maxsplit=1)[0]
        summary, *rest = (line.removeprefix("// ") for line in header.splitlines())
        notes, _, parameters = " ".join(rest).partition(_PARAMETERS)
        defaults = {name: json.loads(value) for name, value in re.findall(r"\$(\w+) = ([^,]+)", parameters)}
        return cls(path.stem, summary, notes.strip(), re.sub(r"(?m)^\s*//.*\n", "", text), defaults)

    @property
    def required(self) -> list[str]:
        names = dict.fromkeys(re.findall(r"\$(\w+)", self.statement))
        return [name for name in names if name not in self.defaults]


def queries(folder: str = "") -> dict[str, Query]:
    """The library, or what is in one of its folders, such as "gds".

    >>> queries()["influencers-of"].required, queries()["influencers-of"].defaults
    (['user'], {'basis': 'any', 'limit': 20})
    """
    return {path.stem: Query.read(path) for path in sorted((Path(__file__).parent / folder).glob("*.cypher"))}
