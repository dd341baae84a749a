"""Fits statements that are written for `(:User {id})-[:FRIENDS_WITH]-()` to the owner's names."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import polars as pl

from swaygraph.connector.options import GraphOptions

EDGE_VALUES = pl.Schema(
    {
        "weight": pl.Float64,
        "low": pl.Float64,
        "high": pl.Float64,
        "confidence": pl.Float64,
        "evidence": pl.Int64,
    }
)
USER_PROPERTIES = pl.Schema(
    {
        "influenceDegree": pl.Float64,
        "influenceDegreeError": pl.Float64,
        "loginImpact": pl.Float64,
        "susceptibility": pl.Float64,
        "influentialFriends": pl.Float64,
        "dailyLogins": pl.Float64,
        "quietDays": pl.Int64,
        "activityTrend": pl.Float64,
    }
)
CENTRALITIES = pl.Schema(
    {"influencePageRank": pl.Float64, "influenceBetweenness": pl.Float64, "influenceCommunity": pl.Int64}
)
OUR_PROPERTIES = pl.Schema({**USER_PROPERTIES, **CENTRALITIES})


@dataclass(frozen=True)
class Schema:
    label: str = "User"
    key: str = "id"
    relationship: str = "FRIENDS_WITH"
    prefix: str = ""

    @classmethod
    def of(cls, options: GraphOptions) -> Self:
        return cls(options.label, options.key, options.relationship, options.prefix)

    def adapt(self, statement: str) -> str:
        """The statement in the owner's names. A friendship that it matches must be called `friendship`.

        >>> Schema("Forum Member", "uid", prefix="sw_").adapt("MATCH (u:User {id: 7}) RETURN u.loginImpact")
        'MATCH (u:`Forum Member` {uid: 7}) RETURN u.sw_loginImpact'
        """
        return self._tokens.sub(lambda found: self._replacements[found[0]], statement)

    @cached_property
    def _replacements(self) -> dict[str, str]:
        relationship = f":{quoted(self.relationship)}"
        # Where the owner's friendships are called INFLUENCES too, our own edges must not pass for them.
        not_ours = " WHERE friendship.swaygraph IS NULL" if self.relationship == "INFLUENCES" else ""
        return {
            ":User": f":{quoted(self.label)}",
            "'User'": literal(self.label),
            "friendship:FRIENDS_WITH": f"friendship{relationship}{not_ours}",
            ":FRIENDS_WITH": relationship,
            ".id": f".{quoted(self.key)}",
            "{id": "{" + quoted(self.key),
            **{f".{name}": f".{quoted(self.prefix + name)}" for name in OUR_PROPERTIES},
        }

    @cached_property
    def _tokens(self) -> re.Pattern[str]:
        return re.compile("|".join(rf"{re.escape(token)}(?!\w)" for token in self._replacements))


def quoted(name: str) -> str:
    """A name that Cypher reads as this very name.

    >>> quoted("User"), quoted("odd `name`")
    ('User', '`odd ``name```')
    """
    if re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name):
        return name
    # Cypher expands \u0060 to a backtick before it parses, so a backslash must be written in that form.
    return "`" + name.replace("\\", "\\u005C").replace("`", "``") + "`"


def literal(value: str | float) -> str:
    if not isinstance(value, str):
        return repr(value)
    return "'" + value.replace("\\", "\\u005C\\u005C").replace("'", "\\'") + "'"
