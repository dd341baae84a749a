"""The profile regression: which traits of a pair go with influence."""

from typing import NamedTuple

import numpy as np
from scipy.special import logit

from swaygraph.core.arrays import Floats, Ints, Longs

_SUREST = 0.999
_INDEPENDENT_PART = 1e-6


class Regression(NamedTuple):
    terms: Longs
    """The columns that the earlier ones do not already explain. The others are left out."""
    coefficients: Floats
    standard_errors: Floats
    r_squared: float


def regress_confidence(confidence: Floats, design: Floats, egos: Ints) -> Regression:
    """Least squares of logit confidence on a design that starts with an intercept.

    An ego's links share that ego's noise, so errors are clustered by ego. `egos` must be sorted.
    """
    outcome = logit(np.clip(confidence, 1 - _SUREST, _SUREST))
    sizes = np.where(design.any(axis=0), np.linalg.norm(design, axis=0), 1)
    gram = design.T @ design / np.outer(sizes, sizes)
    terms = _independent(gram)
    scaled, inverse = design[:, terms] / sizes[terms], np.linalg.inv(gram[np.ix_(terms, terms)])
    coefficients = inverse @ (scaled.T @ outcome)
    residuals = outcome - scaled @ coefficients
    scores = np.add.reduceat(scaled * residuals[:, None], np.unique(egos, return_index=True)[1])
    errors = np.linalg.norm(scores @ inverse, axis=0)
    r_squared = 1 - residuals.var() / outcome.var() if outcome.var() > 0 else 0.0
    return Regression(terms, coefficients / sizes[terms], errors / sizes[terms], float(r_squared))


def _independent(gram: Floats) -> Longs:
    kept = [0]
    for term in range(1, len(gram)):
        explained = gram[term, kept] @ np.linalg.solve(gram[np.ix_(kept, kept)], gram[kept, term])
        if gram[term, term] - explained > _INDEPENDENT_PART:
            kept.append(term)
    return np.array(kept)
