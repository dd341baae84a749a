"""What all egos of a site share, and how far its edges can be trusted."""

from typing import Any

import msgspec
import numpy as np

from swaygraph.core.logins.activity import LAG_DAYS
from swaygraph.core.logins.evidence import FEWEST_ACTIVE_DAYS, FEWEST_DAYS
from swaygraph.core.logins.priors import Model


class PlaceboResult(msgspec.Struct, frozen=True, rename="camel"):
    """Counts over the sampled egos. A link passes if its confidence is above the threshold."""

    egos: int
    unsettled_egos: int
    """Those whose sampler reached its longest run before the error asked for."""
    friend_links: int
    friends_passed: int
    stranger_links: int
    strangers_passed: int
    false_share: float


class LoginSite(msgspec.Struct, frozen=True):
    model: Model
    days: int
    threshold: float = 1.0
    """Links are published above this confidence."""
    placebo: PlaceboResult | None = None
    """None if the site has no link that could be tested."""

    def summary(self) -> dict[str, Any]:
        placebo = self.placebo
        return {
            "verdict": self._verdict(),
            "days": self.days,
            "threshold": self.threshold,
            "falseShare": placebo.false_share if placebo and placebo.friends_passed else None,
            "placebo": msgspec.to_builtins(placebo),
            "learned": self._learned() if placebo else None,
        }

    def _verdict(self) -> str:
        if self.days < (needed := LAG_DAYS + FEWEST_DAYS):
            return (
                f"The window is too short to fit: it has {self.days} closed days, and {needed} are needed. "
                "If older events were left out, give an earlier --until or more --window-days."
            )
        if (placebo := self.placebo) is None:
            return f"Too few log-ins to fit: no link joins two users with {FEWEST_ACTIVE_DAYS} active days."
        rates = (
            f"{placebo.friends_passed:,} of {placebo.friend_links:,} tested friends and "
            f"{placebo.strangers_passed:,} of {placebo.stranger_links:,} strangers pass the threshold"
        )
        if placebo.friends_passed == 0 or placebo.false_share > 0.5:
            return f"No evidence beyond chance that friends move log-ins: {rates}."
        return f"Friends move log-ins: {rates}, so about {placebo.false_share:.1%} of the edges are false."

    def _learned(self) -> dict[str, Any] | None:
        priors, transform = self.model.priors, self.model.transform
        if transform is None:
            return None
        return {
            "influentialShare": priors.share,
            "effect": float(np.exp(priors.effect.mean)),
            "smoothing": float(np.exp(priors.decay.mean)),
            "dispersion": float(np.exp(priors.dispersion.mean)),
            "knee": transform.knee,
            "relative": transform.relative,
            "additive": transform.additive,
        }
