"""Fifty seeds on one core, judged by cynetdiff: python -m benchmarks.spread_seeds DATA [FOLDER]

With a folder, it writes each network there as NAME.tsv, for another program to choose seeds from. It
also judges each file NAME.*.seeds that it finds there, in which every line ends with a seed.
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl

import swaygraph
from benchmarks.measure import print_table, timed
from benchmarks.spread_networks import BY_IN_DEGREE, cynetdiff_model, probabilities_of, read_network
from swaygraph.core.executors import SERIAL
from swaygraph.core.spread.links import Links
from swaygraph.core.spread.seeds import Problem, choose_seeds

CASES = {"ca-hepph": 0.01, "nethept": BY_IN_DEGREE}
SEEDS = 50
RUNS = 3
TRIALS = 4000


def choose(network, probabilities, run):
    everybody = np.ones(network.size, np.bool_)
    links = Links.against(network, probabilities), Links.along(network, probabilities)
    problem = Problem(*links, everybody, everybody, SEEDS, np.ones(network.size), np.inf)
    return choose_seeds(problem, SERIAL, run).tolist()


def judged(name, chooser, model, runs):
    spread = np.mean([model.compute_marginal_gains(seeds, [], TRIALS)[0] for seeds, _ in runs])
    return {
        "Network": name,
        "Chosen by": chooser,
        "Seconds": np.mean([run[1] for run in runs]),
        "Spread": spread,
    }


def measure(name, network, probabilities, exchange):
    links = pl.DataFrame({"source": network.sources, "target": network.targets, "weight": probabilities})
    model = cynetdiff_model(network, probabilities)
    swaygraph.select_seeds(links, 1, workers=1)
    searches = [timed(choose, network, probabilities, run) for run in range(RUNS)]
    yield judged(name, "the search alone", model, [(run.value, run.seconds) for run in searches])
    calls = [timed(swaygraph.select_seeds, links, SEEDS, seed=run, workers=1) for run in range(RUNS)]
    yield judged(name, "select_seeds", model, [(run.value["user"].to_list(), run.seconds) for run in calls])
    if exchange:
        links.write_csv(Path(exchange, f"{name}.tsv"), separator="\t", include_header=False)
        for path in sorted(Path(exchange).glob(f"{name}.*.seeds")):
            seeds = [int(line.split()[-1]) for line in path.read_text().splitlines()]
            yield judged(name, path.name, model, [(seeds, np.nan)])


def main(folder, exchange=None):
    for name, p in CASES.items():
        network = read_network(folder, name)
        print_table(list(measure(name, network, probabilities_of(network, p), exchange)))


if __name__ == "__main__":
    main(*sys.argv[1:])
