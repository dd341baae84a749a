"""The two entry points of the cascade model: a full pass over the site, and a fit of some targets."""

from collections.abc import Callable
from functools import partial

import numpy as np

from swaygraph.core.arrays import Ints
from swaygraph.core.cascades import paper, robust
from swaygraph.core.cascades.held_out import HeldOut, score
from swaygraph.core.cascades.learning import learn_from_all, learn_from_sample
from swaygraph.core.cascades.options import CascadeOptions
from swaygraph.core.cascades.site import CascadeShared, CascadeSite
from swaygraph.core.cascades.traces import Traces, stacked
from swaygraph.core.cascades.tries import Ruler, batches_of, find_tries, sample_of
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
        batch = start.batch(network, training, clock, sample)
        held_out = _held_out(network, (training, testing), sample, start.timing.ruler(traces, clock), batch)
    lesson = learn_from_sample(network, traces, clock, sample, start)
    if len(sample) < network.size:
        lesson = learn_from_all(network, traces, clock, lesson.model, executor.local)
    model, user_terms = lesson.model.stored()
    shared = CascadeShared(model, traces.adoption_count, lesson.prompted, lesson.credited, held_out)
    return CascadeSite(shared, user_terms)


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
    prepare: Callable[[Ints], paper.Batch | robust.Batch]
    if isinstance(shared, paper.PaperShared):
        prepare = partial(paper.batch, network, paper.as_steps(traces, options), shared, options)
    else:
        prepare = partial(
            robust.Model.restored(shared, site.user_terms, network).batch, network, traces, clock
        )

    def estimate(run: Ints) -> LinkEstimates:
        return prepare(run).estimate(options.cascade_confidence)

    runs = batches_of(network, traces, targets)
    return stacked(list(executor.local.map(estimate, runs, task="Fitting cascade links", total=len(runs))))


def _learn_paper(network: Network, traces: Traces, options: CascadeOptions) -> CascadeSite:
    model, prompted = paper.learn_shared(network, traces, options)
    held_out = None
    if traces.cascade_count >= _FEWEST_CASCADES_TO_SPLIT:
        sample = sample_of(network, traces, _SAMPLE_ROWS)
        training, testing = traces.split(_TRAINING_SHARE)
        trained, _ = paper.learn_shared(network, training, options)
        batch = paper.batch(network, training, trained, options, sample)
        held_out = _held_out(network, (training, testing), sample, paper.STEPS, batch)
    shared = CascadeShared(model, traces.adoption_count, prompted, prompted, held_out)
    return CascadeSite(shared, np.zeros((network.size, 0)))


def _held_out(
    network: Network,
    split: tuple[Traces, Traces],
    sample: Ints,
    ruler: Ruler,
    trained: paper.Batch | robust.Batch,
) -> HeldOut | None:
    training, testing = (find_tries(network, part, sample, ruler._replace(bins=1)) for part in split)
    probabilities = trained.estimate(1).weight[np.searchsorted(network.links_into(sample), testing.links)]
    return score(training, testing, probabilities, split[1].cascade_count)
