"""What a table has consumed. Each commit carries the whole ledger, so rows and offsets land together."""

from datetime import date, datetime
from typing import NamedTuple

import msgspec

from swaygraph.streaming.clock import confirmed

NO_EPOCH = -1


class Position(NamedTuple):
    offset: int  # the next one to read
    epoch: int  # of the leader that wrote what lies just before it


class Block(NamedTuple):
    """An open transaction, which keeps all from its offset on from being read."""

    offset: int
    since: float  # wall time


class Turn(NamedTuple):
    holder: str
    renewed: float  # wall time


class Partition(msgspec.Struct):
    offset: int  # the next one to read
    end: int = 0  # as last seen by any consumer, with open transactions
    due: int = 0  # what lies before this offset has waited long enough to be a backlog
    latest: list[datetime] = []
    epoch: int = NO_EPOCH
    block: Block | None = None

    @property
    def position(self) -> Position:
        return Position(self.offset, self.epoch)


class Counts(msgspec.Struct):
    """Numbers of messages. Each one consumed is accepted, late or rejected."""

    accepted: int = 0
    late: int = 0
    rejected: int = 0
    suppressed: int = 0  # those of the rejected that concerned a forgotten user

    def named(self) -> dict[str, int]:
        return msgspec.structs.asdict(self)

    def add(self, other: "Counts") -> None:
        for name, number in other.named().items():
            setattr(self, name, getattr(self, name) + number)


class Ledger(msgspec.Struct):
    topic: str | None = None
    topic_id: str | None = None
    partitions: dict[int, Partition] = {}
    counts: Counts = msgspec.field(default_factory=Counts)
    clock: datetime | None = None
    expired_through: date | None = None  # the latest day of which events were deleted
    suppression: int = 0  # the revision of the suppression list that appends must obey
    swept: int = 0  # the revision that the stored rows obey
    tidied: float = 0.0  # wall time
    resend_starts: dict[int, int] = {}  # the topic's ends when a resend began that has not finished
    resend_turn: Turn | None = None

    @property
    def loading(self) -> bool:
        return any(partition.offset < partition.due for partition in self.partitions.values())

    @property
    def blocks(self) -> dict[int, Block]:
        return {number: partition.block for number, partition in self.partitions.items() if partition.block}

    def advance_clock(self) -> None:
        """Go to the clock of all events, but not past that of a partition that still has lag."""
        partitions = self.partitions.values()
        overall = confirmed(time for partition in partitions for time in partition.latest)
        lagging = [
            confirmed(partition.latest) for partition in partitions if partition.offset < partition.end
        ]
        if overall is None or not lagging:
            self.clock = overall
            return
        slowest = None if None in lagging else min(filter(None, lagging))
        reached = max(filter(None, (slowest, self.clock)), default=None)
        self.clock = reached and min(reached, overall)
