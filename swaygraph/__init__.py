"""Learn who really influences whom."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from swaygraph.api import fit
    from swaygraph.core.errors import InputError, SwaygraphError
    from swaygraph.reach import influence_degree, select_seeds, spread
    from swaygraph.result import Result
    from swaygraph.simulation import simulate

# Imported on first use, so that the command line starts at once.
_HOMES = {
    "InputError": "core.errors",
    "Result": "result",
    "SwaygraphError": "core.errors",
    "fit": "api",
    "influence_degree": "reach",
    "select_seeds": "reach",
    "simulate": "simulation",
    "spread": "reach",
}

__all__ = [
    "InputError",
    "Result",
    "SwaygraphError",
    "fit",
    "influence_degree",
    "select_seeds",
    "simulate",
    "spread",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'swaygraph' has no attribute {name!r}")
    return getattr(import_module(f"swaygraph.{_HOMES[name]}"), name)
