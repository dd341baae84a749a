"""Settings of the cascade model."""

from dataclasses import dataclass
from typing import Annotated, Literal

from swaygraph.core.errors import InputError
from swaygraph.core.options import ModelOptions, require_between


@dataclass(frozen=True, kw_only=True)
class CascadeOptions(ModelOptions):
    cascade_confidence: Annotated[float, "Publish a cascade link when its confidence is above this."] = 0.5
    probability_per: Annotated[
        Literal["link", "group", "site"], "With --model paper: which links share one probability."
    ] = "link"
    step_seconds: Annotated[
        float | None, "With --model paper: the length of a step, for traces that have times."
    ] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        require_between("cascade_confidence", self.cascade_confidence, 0, 1)
        if self.step_seconds is not None:
            require_between("step_seconds", self.step_seconds, 0.001, 1e10)
        if self.model != "paper" and (self.probability_per != "link" or self.step_seconds is not None):
            raise InputError(
                "The settings probability_per and step_seconds belong to the published model. "
                "Add --model paper, or leave them out: the default learns the delays and the groups' effects."
            )
