"""Learns what a site's egos share, then fits each ego alone."""

from functools import partial
from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtri

from swaygraph.core.arrays import Floats, Ints
from swaygraph.core.executors import Executor
from swaygraph.core.logins.activity import LAG_DAYS, Activity
from swaygraph.core.logins.batches import Batch, map_parts
from swaygraph.core.logins.evidence import FEWEST_DAYS
from swaygraph.core.logins.learning import learn_model
from swaygraph.core.logins.options import LoginOptions
from swaygraph.core.logins.placebo import Confidences, placebo_of
from swaygraph.core.logins.posterior import Posterior, posterior_of
from swaygraph.core.logins.preparation import prepare
from swaygraph.core.logins.priors import STARTING_PRIORS, STARTING_TRANSFORM, Model, published_model
from swaygraph.core.logins.sampler import Plan
from swaygraph.core.logins.site import LoginSite, PlaceboResult
from swaygraph.core.logins.survey import survey_of
from swaygraph.core.network import LinkEstimates, Network

__all__ = ["EgoEstimates", "LoginSite", "fit_egos", "learn_site", "login_impact", "plan_for"]

PUBLISHED_THRESHOLD = 0.5
_INTERVAL_TAIL = 0.05
_SHAPE_ERROR = 0.13
"""The relative error that intervals allow for the transform and the cap on spikes, both inexact."""


class EgoEstimates(NamedTuple):
    """Estimates for the links into some egos, and for those egos, where NaN means unknown."""

    links: LinkEstimates
    susceptibility: Floats
    influential_friends: Floats
    errors: Floats
    """The Monte Carlo error of the ego's confidences."""

    @classmethod
    def unknown(cls, batch: Batch) -> Self:
        return cls(LinkEstimates.zeros(len(batch.friends)), *np.full((3, len(batch.egos)), np.nan))


def learn_site(network: Network, activity: Activity, options: LoginOptions, executor: Executor) -> LoginSite:
    """Learn the priors and the transform from a sample of egos, and set the threshold by placebo."""
    published, days = options.model == "paper", len(activity.totals)
    model = published_model(options.classes) if published else Model(STARTING_PRIORS, STARTING_TRANSFORM, 2)
    survey = survey_of(network, activity, published) if days >= LAG_DAYS + FEWEST_DAYS else None
    if survey is None or not len(survey.sample.egos):
        return LoginSite(model, days, PUBLISHED_THRESHOLD if published else 1.0)
    if not published:
        model = learn_model(survey.sample, options.seed, executor).with_classes(options.classes)

    site = LoginSite(model, days)
    real = _fit(survey.sample, site, options, executor, "Testing friends")
    placebo = placebo_of(network, survey, real.links.confidence, options)
    sham = _fit(placebo.batch, site, options, executor, "Testing strangers")
    found = Confidences(real.links.confidence, sham.links.confidence[placebo.strangers], survey.site_links)
    threshold = PUBLISHED_THRESHOLD if published else found.threshold(options.false_share)
    result = PlaceboResult(
        egos=len(survey.sample.egos),
        unsettled_egos=int(np.sum(real.errors > options.confidence_error)),
        friend_links=len(found.friends),
        friends_passed=int(np.sum(found.friends > threshold)),
        stranger_links=len(found.strangers),
        strangers_passed=int(np.sum(found.strangers > threshold)),
        false_share=float(found.false_share(np.array([threshold]))[0]),
    )
    return LoginSite(model, days, threshold, result)


def fit_egos(
    network: Network,
    activity: Activity,
    site: LoginSite,
    egos: Ints,
    options: LoginOptions,
    executor: Executor,
) -> EgoEstimates:
    """Fit these sorted egos. Links come in the order of `network.links_into(egos)`."""
    return _fit(Batch.of(network, activity, egos), site, options, executor, "Fitting log-ins")


def login_impact(network: Network, links: LinkEstimates, options: LoginOptions) -> Floats:
    """Others' daily log-ins for each daily log-in of a user, or NaN if none of their links has evidence.

    The robust model counts published edges only, so that impact does not grow with mere friend count.
    """
    counted = slice(None) if options.model == "paper" else links.published
    impact = np.bincount(network.sources[counted], links.weight[counted], network.size)
    known = np.zeros(network.size, np.bool_)
    known[network.sources[links.evidence > 0]] = True
    return np.where(known, impact, np.nan)


def plan_for(options: LoginOptions) -> Plan:
    if options.model == "paper":  # its vague priors need time to find a second mode
        return Plan(options.seed, warm_up=16, shortest=64, longest=1024, error=options.confidence_error)
    return Plan(options.seed, warm_up=3, shortest=8, longest=256, error=options.confidence_error)


def _fit(batch: Batch, site: LoginSite, options: LoginOptions, executor: Executor, task: str) -> EgoEstimates:
    estimates = EgoEstimates.unknown(batch)
    for egos, links, part in map_parts(partial(_fit_part, site, plan_for(options)), batch, executor, task):
        estimates.links.put(links, part.links)
        for column, values in zip(estimates[1:], part[1:], strict=True):
            column[egos] = values
    return estimates


def _fit_part(site: LoginSite, plan: Plan, batch: Batch) -> EgoEstimates:
    estimates = EgoEstimates.unknown(batch)
    estimates.links.confidence[:] = site.model.priors.share
    prepared = prepare(batch, site.model)
    if prepared is None:
        return estimates
    posterior = posterior_of(prepared, site.model, plan)
    estimates.links.put(prepared.links, _link_estimates(posterior, site))
    influential = np.bincount(prepared.owners, posterior.confidence)
    effects = np.bincount(prepared.owners, posterior.confidence * posterior.effect)
    estimates.susceptibility[prepared.fitted] = effects / influential
    estimates.influential_friends[prepared.fitted] = influential
    estimates.errors[prepared.fitted] = posterior.errors
    return estimates


def _link_estimates(posterior: Posterior, site: LoginSite) -> LinkEstimates:
    prepared, confidence = posterior.prepared, posterior.confidence
    means = prepared.means[prepared.owners]
    weight = means * confidence * posterior.effect
    # The ego's mean is itself an estimate, with the relative variance of a Poisson count.
    relative_variance = 1 / prepared.egos.stacked.counts.sum(axis=1)[prepared.owners]
    if not site.model.priors.published:
        relative_variance += _SHAPE_ERROR**2
    low, high = (
        means * _effect_exceeded(posterior, relative_variance, chance)
        for chance in (1 - _INTERVAL_TAIL, _INTERVAL_TAIL)
    )
    return LinkEstimates(
        weight=weight,
        low=np.minimum(low, weight),
        high=np.maximum(high, weight),
        confidence=confidence,
        evidence=np.count_nonzero(prepared.egos.stacked.openness, axis=1).astype(np.int32)[prepared.owners],
        published=confidence > site.threshold,
    )


def _effect_exceeded(posterior: Posterior, relative_variance: Floats, chance: float) -> Floats:
    """The value that βγ exceeds with this chance. It is 0 if γ is, and otherwise √β is about normal."""
    variance = np.maximum(posterior.effect - posterior.root_effect**2, 0)
    spread = np.sqrt(variance + posterior.effect * relative_variance / 4)
    possible = posterior.confidence > chance
    root = posterior.root_effect[possible] - spread[possible] * ndtri(chance / posterior.confidence[possible])
    effect = np.zeros(len(possible))
    effect[possible] = np.maximum(root, 0) ** 2
    return effect
