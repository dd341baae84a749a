"""Lets one writer at a time publish. It lives in Neo4j, and runs on Neo4j's clock."""

import os
import secrets
import socket
import threading
from contextlib import suppress

from swaygraph.connector.database import Database, Transaction
from swaygraph.core.errors import SwaygraphError, UnavailableError

_RENEWALS_PER_TERM = 4
_HOLDER = """
MATCH (installation:Swaygraph {label: 'User'}) WHERE installation.leaseUntil > datetime.realtime()
RETURN installation.holder
"""
# The first SET takes the node's lock, so that the test after it sees the last commit.
_TAKE = """
MATCH (installation:Swaygraph {label: 'User'})
SET installation.format = installation.format
WITH installation
WHERE installation.holder = $holder
   OR $fresh AND (installation.holder IS NULL OR installation.leaseUntil <= datetime.realtime())
SET installation.holder = $holder,
    installation.leaseUntil = datetime.realtime() + duration({seconds: $seconds})
RETURN true
"""
_FENCE = """
MATCH (installation:Swaygraph {label: 'User'})
SET installation.revision = randomUUID()
RETURN installation.holder
"""
_RELEASE = """
MATCH (installation:Swaygraph {label: 'User'})
SET installation.format = installation.format
WITH installation WHERE installation.holder = $holder
REMOVE installation.holder, installation.leaseUntil
"""


class LeaseLost(UnavailableError):
    """Another writer has the lease, or the database was wiped. The transaction was rolled back."""


class Lease:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._name = f"{socket.gethostname()}, process {os.getpid()}, {secrets.token_hex(4)}"
        self._released = threading.Event()
        self._renewer: threading.Thread | None = None

    def holder(self) -> str | None:
        """Who has it now, if anyone."""
        rows = self._database.read(_HOLDER)
        return str(rows[0][0]) if rows else None

    def is_ours(self, holder: str | None) -> bool:
        return holder == self._name

    def take(self) -> bool:
        """Take it if it is free, and keep renewing it until `release`."""
        if self._renewer is None:  # first, since a commit may land although its answer is lost
            self._released.clear()
            self._renewer = threading.Thread(target=self._keep_renewing, name="lease", daemon=True)
            self._renewer.start()
        return self._change(_TAKE, fresh=True)

    def fence(self, transaction: Transaction) -> None:
        """Call this last in a transaction: the lease then cannot change hands before the commit."""
        if not self.is_ours(transaction.value(_FENCE)):
            raise LeaseLost("This writer no longer holds the lease in Neo4j, and has stopped writing.")

    def release(self) -> None:
        if self._renewer is None:
            return
        self._released.set()
        self._renewer.join()
        self._renewer = None
        with suppress(SwaygraphError):  # it lapses by itself
            self._change(_RELEASE)

    def _change(self, statement: str, *, fresh: bool = False) -> bool:
        parameters = {"holder": self._name, "seconds": self._database.options.lease_seconds, "fresh": fresh}
        return bool(
            self._database.writing(lambda transaction: transaction.value(statement, **parameters), timed=True)
        )

    def _keep_renewing(self) -> None:
        while not self._released.wait(self._database.options.lease_seconds / _RENEWALS_PER_TERM):
            with suppress(SwaygraphError):  # the next write reports the outage, or meets the fence
                self._change(_TAKE)
