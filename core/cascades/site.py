"""What a full pass learns about the whole site, and what it tells the user."""

from typing import Any, NamedTuple

import msgspec

from swaygraph.core.arrays import Floats
from swaygraph.core.cascades.held_out import HeldOut
from swaygraph.core.cascades.paper import PaperShared
from swaygraph.core.cascades.robust import RobustShared

_FEW_ADOPTIONS = 30
_CHANCE_SHARE = 0.15


class CascadeShared(msgspec.Struct, frozen=True):
    model: RobustShared | PaperShared
    adoptions: int
    """Events other than the first of each cascade, those of outsiders included."""
    prompted: int
    """Adoptions that have a parent."""
    credited: float
    """Adoptions that the model credits to links."""
    held_out: HeldOut | None

    def summary(self) -> dict[str, Any]:
        held_out = self.held_out and {
            "cascades": self.held_out.cascades,
            "adoptions": self.held_out.adoptions,
            "logLoss": self.held_out.loss,
            "uniformLogLoss": self.held_out.uniform_loss,
            "gain": self.held_out.gain,
        }
        summary: dict[str, Any] = {
            "verdict": self._verdict(),
            "adoptions": self.adoptions,
            "unexplainedShare": 1 - self.prompted / self.adoptions if self.adoptions else None,
            "creditedShare": self.credited / self.adoptions if self.adoptions else None,
            "heldOut": held_out,
        }
        if isinstance(self.model, PaperShared):
            return summary | {"sharedProbability": self.model.probabilities[-1]}
        return summary | {"medianDelay": self.model.timing.median_delay if self.prompted else None}

    def _verdict(self) -> str:
        if not self.prompted:
            return "Nobody adopted anything after a friend did, so there is no evidence of influence."
        if self.credited < _CHANCE_SHARE * self.prompted:
            return "Users follow friends hardly more than strangers: little or no evidence of influence."
        share = f"Links account for {self.credited / self.adoptions:.0%} of adoptions"
        if self.held_out is None or self.held_out.adoptions < _FEW_ADOPTIONS:
            return f"{share}, but there are too few to test the probabilities on held-out cascades."
        gain = self.held_out.gain
        how = (
            f"{abs(gain):.0%} {'better' if gain > 0 else 'worse'} than" if abs(gain) >= 0.01 else "as well as"
        )
        return f"{share}, and they predict held-out cascades {how} one probability for all links does."


class CascadeSite(NamedTuple):
    shared: CascadeShared
    user_terms: Floats
    """A row for each user. A row of zeros means that nothing is known."""
