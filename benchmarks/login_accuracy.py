"""How true the log-in edges are: python -m benchmarks.login_accuracy DATA_FOLDER [SECTION ...]"""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

import numpy as np
from scipy.stats import rankdata

from benchmarks import login_sites as sites
from benchmarks.measure import print_table
from swaygraph.core.executors import Executor
from swaygraph.core.logins.activity import LAG_DAYS
from swaygraph.core.logins.baseline import BASELINE_DECAY, fit_baseline
from swaygraph.core.logins.batches import Batch

EXECUTOR = Executor(os.cpu_count(), ThreadPoolExecutor(os.cpu_count()).submit)
REAL_SETS = {"email-eu": 3, "manufacturing": 12}
"""Each with the number of times that its users are rewired, for about 25,000 links."""


def fitted(site, **settings):
    return sites.fitted(site, EXECUTOR, **settings)


def baseline_of(site):
    return fit_baseline(Batch.of(site.network, site.activity, site.network.users), EXECUTOR)


def precision_and_recall(chosen, true):
    return {"precision": float(true[chosen].mean()), "recall": float(chosen[true].mean())}


def auc(scores, true):
    return float((rankdata(scores)[true].mean() - (true.sum() + 1) / 2) / (~true).sum())


def strangers(folder):
    rng = np.random.default_rng(1)
    series = {name: sites.real_counts(folder, name) for name in REAL_SETS} | {
        "bursty": sites.bursty_counts(rng)
    }
    for name, counts in series.items():
        site = sites.stranger_site(rng, counts, copies=REAL_SETS.get(name, 1))
        few = sites.stranger_site(rng, counts[:150])
        yield {
            "site": name,
            "links": len(site.weights),
            "published": float(fitted(site)[1].links.published.mean()),
            "published by the paper's model": float(fitted(few, model="paper")[1].links.published.mean()),
        }


def planted(folder):
    rng = np.random.default_rng(2)
    for name, copies in REAL_SETS.items():
        site = sites.stranger_site(rng, sites.real_counts(folder, name), planted=2, copies=copies)
        links, true = fitted(site)[1].links, site.weights > 0
        found = links.published & true
        ratio = float(links.weight[found].sum() / site.weights[found].sum())
        yield {
            "site": name,
            "links": len(true),
            **precision_and_recall(links.published, true),
            "weight/true": ratio,
        }


def cells(_):
    """The paper's first simulation. Each cell is a site of 20 egos, which learns its own priors."""
    rng, scores = np.random.default_rng(3), {}
    for effect, days, friends, share in product(
        (0.12, 0.14, 0.16), (40, 85, 170), (45, 90, 160), (0.05, 0.1, 0.2)
    ):
        site = sites.model_site(rng, sites.shared_effects(rng, 20, friends, share, effect), days)
        found, simple, true = fitted(site)[1], baseline_of(site), site.weights > 0
        confidence, effects = found.links.confidence, found.susceptibility[:20]
        significant = simple.influential.reshape(20, -1)
        simple_effects = (simple.weight.reshape(20, -1) * significant).sum(1) / np.maximum(
            significant.sum(1), 1
        )
        methods = {
            "confidence above 0.5": (confidence > 0.5, confidence, confidence, effects),
            "published": (found.links.published, confidence, confidence, effects),
            "baseline": (simple.influential, simple.t_value, significant, simple_effects / sites.MEAN_LOGINS),
        }
        for name, (chosen, ranking, counted, estimates) in methods.items():
            share_error = np.abs(counted.reshape(20, -1).mean(axis=1) - true.mean()).mean()
            errors = auc(ranking, true), share_error, np.abs(estimates / effect - 1).mean()
            scores.setdefault(name, []).append((chosen, true, (np.mean(chosen == true), *errors)))
    for name, results in scores.items():
        chosen, true, means = zip(*results, strict=True)
        columns = zip(
            ("accuracy", "AUC", "share error", "β error"), np.nanmean(means, axis=0).tolist(), strict=True
        )
        yield {
            "rule": name,
            **dict(columns),
            **precision_and_recall(np.concatenate(chosen), np.concatenate(true)),
        }


def own_effects(_):
    """The paper's second simulation: each friend has their own β. The last four weeks are held out."""
    rng, egos, friends, days, held_out = np.random.default_rng(4), 200, 90, 85, 28
    effects = sites.shared_effects(rng, egos, friends, 0.2, 1.0) * rng.exponential(0.08, (egos, friends))
    whole = sites.model_site(rng, effects, days + held_out)
    site = whole._replace(activity=whole.activity.between(0, LAG_DAYS + days))
    simple = baseline_of(site)
    estimates = {
        "swaygraph": fitted(site)[1].links.weight,
        "baseline": simple.weight,
        "baseline, significant only": simple.weight * simple.influential,
    }
    counts = whole.activity.counts[:egos, LAG_DAYS:]
    series = sites.lagged(whole.activity.counts[egos:], BASELINE_DECAY).reshape(egos, friends, -1)
    for name, weights in estimates.items():
        means = counts[:, :days].mean(axis=1, keepdims=True)
        rates = np.exp(np.einsum("ef,eft->et", weights.reshape(egos, -1) / means, series))
        rates *= means / rates[:, :days].mean(axis=1, keepdims=True)
        yield {
            "method": name,
            "correlation with truth": float(np.corrcoef(weights, site.weights)[0, 1]),
            "RMS error of weight": float(np.sqrt(np.mean((weights - site.weights) ** 2))),
            "held-out mean absolute error": float(np.abs(rates - counts)[:, days:].mean()),
        }


def calibration(_):
    rng = np.random.default_rng(5)
    site = sites.model_site(rng, sites.shared_effects(rng, 1000, 30, 0.1, rng.uniform(0.1, 0.25, (1000, 1))))
    for model in ("robust", "paper"):
        learned, found = fitted(site, model=model)
        links, edges = found.links, found.links.published
        yield {
            "model": model,
            "edges": int(edges.sum()),
            "weight/true": float(links.weight[edges].sum() / site.weights[edges].sum()),
            "coverage": float(((links.low <= site.weights) & (site.weights <= links.high))[edges].mean()),
            "false share": float(np.mean(site.weights[edges] == 0)),
            "stated false share": learned.placebo.false_share,
        }


if __name__ == "__main__":
    sections = {
        section.__name__: section for section in (strangers, planted, cells, own_effects, calibration)
    }
    for name in sys.argv[2:] or sections:
        print_table(list(sections[name](Path(sys.argv[1]))))
