"""How well the default model finds planted probabilities: python -m benchmarks.cascade_recovery"""

import numpy as np

from benchmarks.measure import print_table
from swaygraph.core.simulation_cascades import ONE_STEP, Delays
from tests.cascades.worlds import DAY, PROBABILITIES, coincidences, coverage, planted

SEEDS = (11, 12, 13)


def in_whole_days(world):
    return world._replace(events=world.events._replace(when=world.events.when // DAY * DAY))


def cut_at_step(world, step):
    return world.keeping(world.events.when <= step)


WORLDS = {
    **{f"p {name}": lambda seed, name=name: planted(name, seed=seed) for name in PROBABILITIES},
    "delays of 3 days in 20": lambda seed: planted(delays=Delays(3 * DAY, 0.7), days=20, seed=seed),
    "15 outside adopters a cascade": lambda seed: planted(finders=15, seed=seed),
    "5,000 events": lambda seed: planted(events=5000, seed=seed),
    "dates only, delays of 5 days": lambda seed: in_whole_days(
        planted(delays=Delays(5 * DAY, 0.4), days=200, seed=seed)
    ),
    "dates only, delays of 1 day": lambda seed: in_whole_days(planted(delays=Delays(DAY, 0.4), seed=seed)),
    "steps, cut after step 3": lambda seed: cut_at_step(planted(delays=ONE_STEP, seed=seed), 3),
}
CHANCES = {
    "one burst a cascade": {},
    "three bursts": {"bursts": 3},
    "five users join everything": {"joiners": 5},
}


def recovery(world):
    _, links = world.fit()
    real = world.truth > 0
    error = 100 * (links.weight.mean() / world.truth.mean() - 1)
    return (
        error,
        100 * coverage(links, world.truth),
        real[links.published].mean(),
        links.published[real].mean(),
    )


def false_edges(world):
    _, links = world.fit()
    _, published = world.fit(model="paper", step_seconds=DAY)
    return len(links.weight), links.published.sum(), links.weight.mean(), published.published.sum()


def means(name, measure, worlds, headings):
    return {
        "Site": name,
        **dict(zip(headings, np.mean([measure(world) for world in worlds], axis=0).tolist(), strict=True)),
    }


def main():
    headings = "Error of mean p, %", "Coverage, %", "Precision", "Recall"
    print_table([means(name, recovery, map(make, SEEDS), headings) for name, make in WORLDS.items()])
    headings = "Links", "Edges", "Mean p", "Edges of the published EM"
    worlds = {name: [coincidences(seed=seed, **shape) for seed in SEEDS] for name, shape in CHANCES.items()}
    print_table([means(name, false_edges, drawn, headings) for name, drawn in worlds.items()])


if __name__ == "__main__":
    main()
