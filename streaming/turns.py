"""Lets one process at a time resend a table's rejected messages, on whichever machine it runs."""

import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import structlog

from swaygraph.core.errors import UnavailableError
from swaygraph.streaming.ledger import Ledger, Turn
from swaygraph.streaming.table import Edit, Table

LAPSE_SECONDS = 30  # a holder that is silent for this long counts as dead
_RENEWALS_A_LAPSE = 8


@contextmanager
def turn_to_resend(shared: Table) -> Iterator[None]:
    """Waits until the holder has finished or died."""
    table = Table(shared.location, shared.name, shared.kinds)  # a table serves one thread
    holder, finished = uuid.uuid4().hex, threading.Event()

    def take(ledger: Ledger) -> Edit | None:
        turn, now = ledger.resend_turn, time.time()
        if turn and turn.holder != holder and now - turn.renewed < LAPSE_SECONDS:
            return None
        ledger.resend_turn = Turn(holder, now)
        return Edit()

    def give_back(ledger: Ledger) -> Edit | None:
        if edit := take(ledger):
            ledger.resend_turn = None
        return edit

    def keep() -> None:
        while not finished.wait(LAPSE_SECONDS / _RENEWALS_A_LAPSE):
            with suppress(UnavailableError):
                table.commit(take)

    if not table.commit(take):
        structlog.get_logger().info("waiting for another resend to end", topic=table.name)
        while not table.commit(take):
            time.sleep(0.5)
    keeper = threading.Thread(target=keep, daemon=True)
    keeper.start()
    try:
        yield
    finally:
        finished.set()
        keeper.join()
        with suppress(UnavailableError):  # it lapses by itself
            table.commit(give_back)
