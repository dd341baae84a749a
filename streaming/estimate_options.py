"""Settings of an estimation, and of the service that repeats it."""

from dataclasses import dataclass, field
from typing import Annotated

from swaygraph.core.cascades.options import CascadeOptions
from swaygraph.core.logins.options import LoginOptions
from swaygraph.core.options import require_between
from swaygraph.core.spread.options import SpreadOptions
from swaygraph.streaming.window_options import DirectionOptions, WindowOptions


@dataclass(frozen=True, kw_only=True)
class EstimateOptions:
    direction: DirectionOptions = field(default_factory=DirectionOptions)
    window: WindowOptions = field(default_factory=WindowOptions)
    logins: LoginOptions = field(default_factory=LoginOptions)
    cascades: CascadeOptions = field(default_factory=CascadeOptions)
    spread: SpreadOptions = field(default_factory=SpreadOptions)
    covariates: Annotated[str | None, "A table of days and numbers that move everyone, such as holidays."] = (
        None
    )


@dataclass(frozen=True, kw_only=True)
class PaceOptions:
    poll_seconds: Annotated[float, "How often the estimator looks for new events."] = 0.2
    degree_seconds: Annotated[float, "The least time between two computations of influence degrees."] = 20.0
    graph_seconds: Annotated[float, "How often Neo4j is checked for changed users and friendships."] = 30.0

    def __post_init__(self) -> None:
        for name, seconds in vars(self).items():
            require_between(name, seconds, 0, 86_400)
