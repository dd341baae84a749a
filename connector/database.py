"""Runs statements in the owner's names, and turns the driver's errors into ones that name a remedy."""

import logging
import ssl
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TypeVar

import neo4j
import tenacity
from neo4j.exceptions import (
    AuthError,
    DriverError,
    Neo4jError,
    NotALeader,
    SessionExpired,
    WriteServiceUnavailable,
)

from swaygraph.connector.options import GraphOptions
from swaygraph.connector.schema import Schema
from swaygraph.core.errors import InputError, SwaygraphError, UnavailableError

Outcome = TypeVar("Outcome")

_ATTEMPTS = 6
_CONNECT_SECONDS = 5
_ELECTION_SECONDS = 30
_IDLE_SECONDS = 30  # proxies, as in front of Aura, drop idle connections without a word
_NO_LEADER = (NotALeader, SessionExpired, WriteServiceUnavailable)
_SHORTEST_TIMEOUT_SECONDS = 10
_STRAIN_CODES = ("Memory", "TimedOut", "DeadlockDetected", "LockClientStopped")

logging.getLogger("neo4j").addHandler(logging.NullHandler())  # or it prints each lost connection to stderr


class Overloaded(UnavailableError):
    """A transaction ran out of memory or time, or kept deadlocking. A smaller one may pass."""


class _Defined(SwaygraphError):
    """IF NOT EXISTS does not cover an index that another process is adding right now."""


def _worth_repeating(error: BaseException) -> bool:
    """The driver's own retries would also repeat a batch that is too large for the server's memory."""
    too_large = isinstance(error, Neo4jError) and "Memory" in (error.code or "")
    return isinstance(error, DriverError | Neo4jError) and error.is_retryable() and not too_large


def _tried_enough(state: tenacity.RetryCallState) -> bool:
    if state.outcome and isinstance(state.outcome.exception(), _NO_LEADER):
        return state.idle_for > _ELECTION_SECONDS
    return state.attempt_number >= _ATTEMPTS or (state.seconds_since_start or 0) >= _CONNECT_SECONDS


# Enough for a stale connection, a deadlock or a cluster's election. The caller waits out an outage.
_retried = tenacity.retry(
    retry=tenacity.retry_if_exception(_worth_repeating),
    wait=tenacity.wait_random_exponential(0.05, max=2),
    stop=_tried_enough,
    reraise=True,
)


@dataclass(frozen=True)
class Transaction:
    transaction: neo4j.Transaction
    schema: Schema

    def run(self, statement: str, /, **parameters: Any) -> neo4j.Result:
        return self.transaction.run(self.schema.adapt(statement), parameters)

    def value(self, statement: str, /, **parameters: Any) -> Any:
        """The first value of the only row, or None if there is no row."""
        rows = list(self.run(statement, **parameters))
        return rows[0][0] if rows else None


@dataclass(frozen=True)
class Database:
    driver: neo4j.Driver
    options: GraphOptions
    schema: Schema

    @classmethod
    def open(cls, options: GraphOptions) -> Self:
        """The first statement makes the connection, so this works during an outage too."""
        return cls(_driver(options), options, Schema.of(options))

    def read(self, statement: str, /, **parameters: Any) -> list[neo4j.Record]:
        return self.reading(lambda transaction: list(transaction.run(statement, **parameters)))

    def write(self, statement: str, /, **parameters: Any) -> list[neo4j.Record]:
        return self.writing(lambda transaction: list(transaction.run(statement, **parameters)))

    def define(self, statement: str) -> None:
        """Add or drop an index or a constraint. The statement is already in the owner's names."""
        with suppress(_Defined):
            self.writing(lambda transaction: transaction.transaction.run(statement).consume())

    def reading(self, work: Callable[[Transaction], Outcome]) -> Outcome:
        return self._transact(work, neo4j.READ_ACCESS, None)

    def writing(self, work: Callable[[Transaction], Outcome], *, timed: bool = False) -> Outcome:
        """Commit all of the work or none. If `timed`, a frozen writer's locks lapse with its lease."""
        seconds = max(self.options.lease_seconds, _SHORTEST_TIMEOUT_SECONDS) if timed else None
        return self._transact(work, neo4j.WRITE_ACCESS, seconds)

    def _transact(
        self, work: Callable[[Transaction], Outcome], access: str, seconds: float | None
    ) -> Outcome:
        @_retried
        def attempt() -> Outcome:
            session = self.driver.session(
                database=self.options.neo4j_database,
                default_access_mode=access,
                bookmark_manager=self.driver.execute_query_bookmark_manager,  # a cluster shows us our writes
            )
            with session, session.begin_transaction(timeout=seconds) as transaction:
                return work(Transaction(transaction, self.schema))

        try:
            return attempt()
        except (DriverError, Neo4jError) as error:
            raise self._explained(error) from error

    def _explained(self, error: DriverError | Neo4jError) -> SwaygraphError:
        place = f"Neo4j at {self.options.neo4j_uri}"
        if isinstance(error, DriverError):
            return UnavailableError(f"{place} cannot be reached. {_connection_remedy(error)}")
        code, account = error.code or "", self.options.neo4j_username
        if isinstance(error, AuthError) or code.endswith("AuthenticationRateLimit"):
            return InputError(
                f"{place} refused the log-in of {account!r}. Check NEO4J_USERNAME and NEO4J_PASSWORD."
            )
        if code.endswith("DatabaseNotFound"):
            name = self.options.neo4j_database  # it is also absent for a while during a restore
            return UnavailableError(f"{place} has no database {name!r}. Check NEO4J_DATABASE.")
        if code.endswith("EquivalentSchemaRuleAlreadyExists"):
            return _Defined()
        if code.endswith(("ProcedureNotFound", "SyntaxError")):
            return SwaygraphError(
                f"{place} must be 5.26 or later, and have GDS for the gds/ queries. It said: {error.message}"
            )
        if any(strain in code for strain in _STRAIN_CODES):
            return Overloaded(f"{place} could not finish a transaction: {error.message}")
        if (
            error.is_retryable()
            or code.startswith("Neo.DatabaseError")
            or code.endswith(("EntityNotFound", "Terminated"))
        ):
            return UnavailableError(f"{place} cannot do this right now: {error.message}")
        return SwaygraphError(f"{place} refused a statement of {account!r}: {error.message}")


def _driver(options: GraphOptions) -> neo4j.Driver:
    if not options.neo4j_uri:
        raise InputError(
            "NEO4J_URI is not set. Give your server's address, or run `swaygraph servers up` for a local one."
        )
    uri, tls = options.neo4j_uri, dict[str, Any]()
    if options.neo4j_ca_file:
        scheme, address = uri.split("://", 1)
        uri = f"{scheme.split('+')[0]}://{address}"  # the driver takes certificates only with a plain scheme
        tls["ssl_context"] = _trusting(Path(options.neo4j_ca_file))
    try:
        return neo4j.GraphDatabase.driver(
            uri,
            auth=(options.neo4j_username, options.neo4j_password) if options.neo4j_password else None,
            connection_timeout=_CONNECT_SECONDS,
            connection_acquisition_timeout=2 * _CONNECT_SECONDS,
            liveness_check_timeout=_IDLE_SECONDS,
            notifications_min_severity="OFF",
            telemetry_disabled=True,
            **tls,
        )
    except (DriverError, ValueError) as error:
        raise InputError(
            f"NEO4J_URI cannot be used: {error}. Write it like neo4j://localhost:7687."
        ) from error


def _trusting(certificates: Path) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=certificates)
    except OSError as error:
        raise InputError(
            f"{certificates} cannot be read: {error}. Set NEO4J_CA_FILE to a PEM file."
        ) from error


def _connection_remedy(error: BaseException) -> str:
    causes = list(_causes(error))
    for cause in causes:
        if isinstance(cause, ssl.SSLCertVerificationError):
            return f"Its certificate is not trusted ({cause.verify_message}). Check NEO4J_CA_FILE."
    reason = str(causes[-1]).strip().splitlines()[-1:] or ["no answer"]
    return f"Check that it runs, and that NEO4J_URI has its Bolt port, with +s only for TLS ({reason[0]})."


def _causes(error: BaseException) -> Iterator[BaseException]:
    yield error
    for cause in filter(None, getattr(error, "exceptions", [error.__cause__])):
        yield from _causes(cause)
