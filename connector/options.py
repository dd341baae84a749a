"""Where the graph is, and how it names its users and friendships."""

from dataclasses import dataclass, field
from typing import Annotated

from swaygraph.core.errors import InputError
from swaygraph.core.options import require_between

_SCHEMES = tuple(f"{protocol}{tls}://" for protocol in ("neo4j", "bolt") for tls in ("", "+s", "+ssc"))


@dataclass(frozen=True, kw_only=True)
class GraphOptions:
    neo4j_uri: Annotated[str | None, "Like neo4j://localhost:7687, or neo4j+s://HOST for TLS."] = None
    neo4j_username: Annotated[str, "The account that swaygraph uses."] = "neo4j"
    neo4j_password: Annotated[str | None, "Its password."] = field(default=None, repr=False)
    neo4j_database: Annotated[str | None, "By default the account's home database."] = None
    neo4j_ca_file: Annotated[str | None, "Use TLS, and trust only the certificates in this PEM file."] = None
    label: Annotated[str, "The label of users."] = "User"
    key: Annotated[str, "The property that holds a user's id."] = "id"
    relationship: Annotated[str, "The type of friendships."] = "FRIENDS_WITH"
    prefix: Annotated[str, "Put before the name of each user property that swaygraph writes."] = ""
    lease_seconds: Annotated[float, "How long a dead estimator keeps the next one waiting."] = 15.0

    def __post_init__(self) -> None:
        require_between("lease_seconds", self.lease_seconds, 1, 3600)
        for setting in ("label", "key", "relationship"):
            if not getattr(self, setting):
                raise InputError(f"The setting {setting} is empty. Give the name that your graph uses.")
        # The address is not repeated here, since a wrong one may hold a password.
        if self.neo4j_uri and "@" in self.neo4j_uri:
            raise InputError("NEO4J_URI holds an account. Move it to NEO4J_USERNAME and NEO4J_PASSWORD.")
        if self.neo4j_uri and not self.neo4j_uri.startswith(_SCHEMES):
            raise InputError(f"NEO4J_URI must begin with one of {', '.join(_SCHEMES)}.")
