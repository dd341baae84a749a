"""Settings that both models share.

Each field of an options class is a setting: a flag, an environment variable, a key of swaygraph.toml
and a keyword of `swaygraph.fit`. Its annotation carries its help.
"""

from dataclasses import dataclass
from typing import Annotated, Literal

from swaygraph.core.errors import InputError


@dataclass(frozen=True, kw_only=True)
class SeedOptions:
    seed: Annotated[int, "Seed of all randomness."] = 0

    def __post_init__(self) -> None:
        require_between("seed", self.seed, 0, 2**63 - 1)


@dataclass(frozen=True, kw_only=True)
class ModelOptions(SeedOptions):
    model: Annotated[Literal["robust", "paper"], "The safe default, or the models as published."] = "robust"


def require_between(setting: str, value: float, lowest: float, highest: float) -> None:
    if not lowest <= value <= highest:
        raise InputError(f"The setting {setting} is {value}. Give a value from {lowest} to {highest}.")
