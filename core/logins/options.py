"""Settings of the log-in model."""

from dataclasses import dataclass
from typing import Annotated

from swaygraph.core.options import ModelOptions, require_between


@dataclass(frozen=True, kw_only=True)
class LoginOptions(ModelOptions):
    false_share: Annotated[float, "The share of published log-in edges that may be false."] = 0.05
    classes: Annotated[int, "Levels of influence among a user's friends, the level 'none' included."] = 2
    confidence_error: Annotated[
        float, "A user's sampler runs until the RMS error of their friends' confidences is below this."
    ] = 0.03

    def __post_init__(self) -> None:
        super().__post_init__()
        require_between("false_share", self.false_share, 0.001, 0.5)
        require_between("classes", self.classes, 2, 8)
        require_between("confidence_error", self.confidence_error, 0.001, 0.5)
