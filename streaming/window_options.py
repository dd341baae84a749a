"""Settings that decide which links and events are evidence."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from swaygraph.core.errors import InputError
from swaygraph.core.options import require_between

SERVICE_TRACE_DAYS = 365


@dataclass(frozen=True, kw_only=True)
class DirectionOptions:
    directed: Annotated[bool, "Influence flows along a link only. By default it flows both ways."] = False
    follows: Annotated[bool, "Influence flows against a link only: the source follows the target."] = False

    def __post_init__(self) -> None:
        if self.directed and self.follows:
            raise InputError("The settings directed and follows name opposite directions. Give one of them.")


@dataclass(frozen=True, kw_only=True)
class WindowOptions:
    window_days: Annotated[int, "Days of log-ins used, the 7 lag days included."] = 91
    trace_days: Annotated[
        int | None,
        "A cascade expires this many days after its last event. By default 365 in the service, never in fit.",
    ] = None
    until: Annotated[datetime | None, "Take this time as the clock, and ignore events from then on."] = None
    time_zone: Annotated[str, "The zone in which days begin, and of times written without one."] = "UTC"

    def __post_init__(self) -> None:
        require_between("window_days", self.window_days, 1, 3660)
        if self.trace_days is not None:
            require_between("trace_days", self.trace_days, 1, 100_000)
        try:
            zone = ZoneInfo(self.time_zone)
        except (ZoneInfoNotFoundError, ValueError) as error:
            raise InputError(
                f"The time zone {self.time_zone!r} is unknown. Give an IANA name, like Europe/Warsaw."
            ) from error
        if self.until is not None and self.until.tzinfo is None:
            object.__setattr__(self, "until", self.until.replace(tzinfo=zone))
