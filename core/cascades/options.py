"""Settings of the cascade model."""

from dataclasses import dataclass

from swaygraph.core.options import ModelOptions


@dataclass(frozen=True, kw_only=True)
class CascadeOptions(ModelOptions):
    pass
