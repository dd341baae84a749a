"""Settings of influence degrees, reach and seed selection."""

from dataclasses import dataclass
from typing import Annotated

from swaygraph.core.options import ModelOptions, require_between


@dataclass(frozen=True, kw_only=True)
class SpreadOptions(ModelOptions):
    degree_error: Annotated[float, "Relative standard error of the median user's influence degree."] = 0.01

    def __post_init__(self) -> None:
        super().__post_init__()
        require_between("degree_error", self.degree_error, 0.0005, 0.5)
