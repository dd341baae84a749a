"""How fast the log-in model is: python -m benchmarks.login_speed ego|cores|field|many|peers [PEER_PYTHON]"""

import json
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks import login_published as published
from benchmarks import login_sites as sites
from benchmarks.measure import peak_gigabytes, print_table, timed
from swaygraph.core.executors import SERIAL, Executor
from swaygraph.core.logins.batches import Batch
from swaygraph.core.logins.fit import fit_egos, learn_site
from swaygraph.core.logins.options import LoginOptions
from swaygraph.core.logins.posterior import posterior_of
from swaygraph.core.logins.preparation import prepare
from swaygraph.core.logins.priors import published_model
from swaygraph.core.logins.sampler import Plan

TWO_CORES = Executor(2, ThreadPoolExecutor(2).submit)
FRIENDS = 90


def paper_site(egos):
    """The middle cell of the paper's simulation: 90 friends, 85 days, a tenth influential with β = 0.14."""
    rng = np.random.default_rng(0)
    return sites.model_site(rng, sites.shared_effects(rng, egos, FRIENDS, share=0.1, effect=0.14))


def fit_first(count, site, learned, executor=SERIAL, **settings):
    egos = site.network.users[:count]
    return fit_egos(site.network, site.activity, learned, egos, LoginOptions(**settings), executor)


def long_run(site, count, model, rounds):
    batch = Batch.of(site.network, site.activity, site.network.users[:count])
    return posterior_of(prepare(batch, model), model, Plan(1, 100, rounds, rounds, 0.0)).confidence


def errors(confidence, reference):
    """Each ego's RMS error."""
    return np.sqrt(((confidence - reference).reshape(-1, FRIENDS) ** 2).mean(axis=1))


def published_inputs(site, ego):
    counts = np.float64(site.activity.counts)
    friends = counts[site.network.sources[site.network.links_into(np.int32([ego]))]]
    return counts[ego, published.LAGS :], published.self_effects(counts[ego]), friends


def ego():
    count, compared, site = 60, 6, paper_site(60)
    published.inclusion_probabilities(*published_inputs(site, 0), 10, 0)
    runs = [
        timed(published.inclusion_probabilities, *published_inputs(site, i), 10_000, 0)
        for i in range(compared)
    ]
    slow = np.mean([run.cpu_seconds for run in runs])

    def row(name, seconds, error):
        spread = {"median error": float(np.median(error)), "RMS error": float(np.sqrt(np.mean(error**2)))}
        return {
            "sampler": name,
            "ms an ego": float(1000 * seconds),
            **spread,
            "speed-up": float(slow / seconds),
        }

    for model, rounds in ("robust", 1024), ("paper", 2048):
        learned = learn_site(site.network, site.activity, LoginOptions(model=model), SERIAL)
        reference = long_run(site, count, learned.model, rounds)
        run = timed(fit_first, count, site, learned, model=model)
        yield row(model, run.cpu_seconds / count, errors(run.value.links.confidence, reference))
    found = np.concatenate([run.value for run in runs])
    yield row("published, 10,000 iterations", slow, errors(found, reference[: len(found)]))


def peers(python):
    """Each peer against our sampler on the same published posterior, run until our error is no larger."""
    site, model = paper_site(1), published_model(2)
    reference = long_run(site, 1, model, 32_768)
    prepared = prepare(Batch.of(site.network, site.activity, site.network.users[:1]), model)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "ego.npz"
        np.savez(path, **dict(zip(("counts", "terms", "friends"), published_inputs(site, 0), strict=True)))
        for peer in ("numpyro", "pymc"):
            command = [python, Path(__file__).with_name("login_peers.py"), peer, path]
            theirs = json.loads(
                subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.splitlines()[-1]
            )
            their_error = float(errors(np.array(theirs["confidence"]), reference)[0])
            for rounds in (2**power for power in range(3, 13)):
                plans = (Plan(seed, 16, rounds, rounds, 0.0) for seed in range(2, 10))
                runs = [timed(posterior_of, prepared, model, plan) for plan in plans]
                error = float(
                    np.sqrt(np.mean([errors(run.value.confidence, reference) ** 2 for run in runs]))
                )
                if error <= their_error:
                    break
            seconds = float(np.mean([run.cpu_seconds for run in runs]))
            yield {
                "peer": peer,
                "its seconds": theirs["seconds"],
                "its error": their_error,
                "our seconds": seconds,
                "our error": error,
                "speed-up": theirs["seconds"] / seconds,
            }


def cores():
    site = paper_site(4000)
    learned = learn_site(site.network, site.activity, LoginOptions(), SERIAL)
    one, two = (timed(fit_first, 4000, site, learned, executor) for executor in (SERIAL, TWO_CORES))
    identical = np.array_equal(one.value.links, two.value.links)
    yield {
        "one core": one.seconds,
        "two cores": two.seconds,
        "ratio": one.seconds / two.seconds,
        "identical": identical,
    }


def large_site(users, egos, friends, influencers):
    """The first users are egos, whose friends are drawn from the rest."""
    rng, days = np.random.default_rng(0), 91
    counts = np.empty((users, days), np.float32)
    for block in np.array_split(counts, 50):
        block[:] = sites.wandering_counts(rng, len(block), days)
    stride = (users - egos) // friends
    sources = egos + stride * np.arange(friends) + rng.integers(stride, size=(egos, friends))
    effects = sites.shared_effects(rng, egos, friends, influencers / friends, 0.14)
    for index in range(egos):
        chosen = effects[index] > 0
        decay = (0.25, 2.2)[index % 2]
        counts[index] = sites.influenced_counts(
            rng, counts[sources[index, chosen]], effects[index, chosen], decay
        )
    return sites.known_site(counts, sources.ravel(), np.repeat(np.arange(egos), friends), effects.ravel())


def whole_pass(site):
    sites.fitted(paper_site(1))  # loads the kernels
    run = timed(sites.fitted, site, TWO_CORES)
    edges = run.value[1].links.published
    yield {
        "users": site.network.size,
        "links": len(edges),
        "seconds": run.seconds,
        "peak GB": peak_gigabytes(),
        "edges": int(edges.sum()),
        "precision": float(np.mean(site.weights[edges] > 0)),
    }


def field():
    return whole_pass(large_site(2_300_000, 30_000, FRIENDS, influencers=9))


def many():
    return whole_pass(large_site(300_000, 100_000, 20, influencers=1))


if __name__ == "__main__":
    sections = {section.__name__: section for section in (ego, peers, cores, field, many)}
    print_table(list(sections[sys.argv[1]](*sys.argv[2:])))
