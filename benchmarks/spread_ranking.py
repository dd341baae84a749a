"""The cascade paper's ranking experiment: python -m benchmarks.spread_ranking DATA PICTURE

One shared p is learned by the published EM from 100 cascades. F(r) is the share of the true top r, by
influence degree under the true p, that a ranking has in its own top r.
"""

import sys

import numpy as np
from matplotlib.figure import Figure

from benchmarks.cascade_paper import NETWORKS, experiment
from benchmarks.measure import print_table
from benchmarks.spread_networks import probabilities_of, read_network
from swaygraph.core.executors import SERIAL
from swaygraph.core.spread.degree import influence_degree
from swaygraph.core.spread.options import SpreadOptions
from swaygraph.rankings import OURS, overlap, unweighted_scores

CASCADES = 100
TOP = 1000
SHOWN = (20, 50, 100, 200, 500, 1000)
TRUTH = SpreadOptions(degree_error=0.001, seed=99)
ERRORS = (0.002, SpreadOptions.degree_error)
PIVOTS = 4000


def curves_of(network, p):
    site, _ = experiment(network, p, CASCADES, seed=0).fit(model="paper", probability_per="site")
    learned = site.shared.summary()["sharedProbability"]
    truth = influence_degree(network, probabilities_of(network, p), TRUTH).degree
    scores = {
        f"{OURS}, error {error}": influence_degree(
            network, probabilities_of(network, learned), SpreadOptions(degree_error=error)
        ).degree
        for error in ERRORS
    }
    scores |= unweighted_scores(network, PIVOTS, 0, SERIAL)
    return learned, {name: overlap(truth, score, TOP) for name, score in scores.items()}


def main(folder, picture):
    figure, rows = Figure(figsize=(10, 3.8), layout="constrained"), []
    for axes, (name, (p, _)) in zip(figure.subplots(1, 2, sharey=True), NETWORKS.items(), strict=True):
        learned, curves = curves_of(read_network(folder, name), p)
        for ranking, curve in curves.items():
            axes.plot(np.arange(1, TOP + 1), curve, label=ranking, linewidth=2 if OURS in ranking else 1)
            rows.append({"Network": name, "Ranking": ranking} | {f"F({r})": curve[r - 1] for r in SHOWN})
        axes.set(
            title=f"{name}: p = {p}, learned as {learned:.4f}", xlabel="r", ylabel="F(r)", ylim=(0, 1.02)
        )
    figure.legend(
        *axes.get_legend_handles_labels(), loc="outside lower center", ncols=6, fontsize=9, frameon=False
    )
    figure.savefig(picture, dpi=110)
    print_table(rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
