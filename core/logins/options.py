"""Settings of the log-in model."""

from dataclasses import dataclass

from swaygraph.core.options import ModelOptions


@dataclass(frozen=True, kw_only=True)
class LoginOptions(ModelOptions):
    pass
