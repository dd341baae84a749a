"""The two entry points of the cascade model: a full pass over the site, and a fit of some targets."""

import numpy as np

from swaygraph.core.arrays import Ints
from swaygraph.core.cascades import paper, robust
from swaygraph.core.cascades.forecast import HeldOut, Trials, score_held_out
from swaygraph.core.cascades.learning import learn_from_all, learn_from_sample
from swaygraph.core.cascades.options import CascadeOptions
from swaygraph.core.cascades.site import CascadeShared, CascadeSite
from swaygraph.core.cascades.traces import Traces
from swaygraph.core.cascades.tries import Ruler, find_tries, sample_of
from swaygraph.core.executors import SERIAL, Executor
from swaygraph.core.network import LinkEstimates, Network

__all__ = ["CascadeShared", "CascadeSite", "fit_targets", "learn_site"]

_SAMPLE_ROWS = 250_000
_TRAINING_SHARE = 0.8
_FEWEST_CASCADES_TO_SPLIT = 10


def learn_site(
    network: Network, traces: Traces, clock: float, options: CascadeOptions, executor: Executor = SERIAL
) -> CascadeSite:
    """Learn what links share, and score a fit to the earlier cascades on the later ones."""
    if options.model == "paper":
        return _learn_paper(network, paper.as_steps(traces, options), options)
    sample = sample_of(network, traces, _SAMPLE_ROWS)
    start = held_out = None
    if traces.cascade_count >= _FEWEST_CASCADES_TO_SPLIT:
        training, testing = traces.split(_TRAINING_SHARE)
        start = learn_from_sample(network, training, clock, sample, None).model
        estimates = robust.estimate_links(network, training, clock, start, sample, 1, SERIAL)
        held_out = _held_out(network, training, testing, sample, start.timing.ruler(traces, clock), estimates)
    lesson = learn_from_sample(network, traces, clock, sample, start)
    if len(sample) < network.size:
        lesson = learn_from_all(network, traces, clock, lesson.model, executor)
    model, user_terms = lesson.model.stored()
    return CascadeSite(
        CascadeShared(model, _adoptions(traces), lesson.prompted, lesson.credited, held_out), user_terms
    )


def fit_targets(
    network: Network,
    traces: Traces,
    clock: float,
    site: CascadeSite,
    targets: Ints,
    options: CascadeOptions,
    executor: Executor = SERIAL,
) -> LinkEstimates:
    """Estimate the links into these sorted targets. No target's answer depends on who else is fitted."""
    shared = site.shared.model
    if isinstance(shared, paper.PaperShared):
        return _joined(
            paper.estimate_links(network, paper.as_steps(traces, options), shared, targets, options, executor)
        )
    model = robust.Model.restored(shared, site.user_terms, network)
    return _joined(
        robust.estimate_links(network, traces, clock, model, targets, options.cascade_confidence, executor)
    )


def _learn_paper(network: Network, traces: Traces, options: CascadeOptions) -> CascadeSite:
    model, prompted = paper.learn_shared(network, traces, options)
    held_out = None
    if traces.cascade_count >= _FEWEST_CASCADES_TO_SPLIT:
        sample = sample_of(network, traces, _SAMPLE_ROWS)
        training, testing = traces.split(_TRAINING_SHARE)
        trained, _ = paper.learn_shared(network, training, options)
        estimates = paper.estimate_links(network, training, trained, sample, options, SERIAL)
        held_out = _held_out(network, training, testing, sample, paper.STEPS, estimates)
    return CascadeSite(
        CascadeShared(model, _adoptions(traces), prompted, prompted, held_out), np.zeros((network.size, 0))
    )


def _held_out(
    network: Network,
    training: Traces,
    testing: Traces,
    sample: Ints,
    ruler: Ruler,
    estimates: list[LinkEstimates],
) -> HeldOut | None:
    earlier, later = (
        find_tries(network, part, sample, ruler._replace(bins=1)) for part in (training, testing)
    )
    probabilities = _joined(estimates).weight[np.searchsorted(network.links_into(sample), later.links)]
    return score_held_out(Trials.of(earlier), Trials.of(later), probabilities, testing.cascade_count)


def _adoptions(traces: Traces) -> int:
    return len(traces.by_cascade.when) - traces.cascade_count


def _joined(parts: list[LinkEstimates]) -> LinkEstimates:
    return LinkEstimates._make(map(np.concatenate, zip(*parts, strict=True)))
