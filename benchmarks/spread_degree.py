"""Every user's influence degree, beside two peers on one core: python -m benchmarks.spread_degree DATA

A peer's time is its measured cost for a sample, times the samples that its measured error asks for.
"""

import sys

import numpy as np

from benchmarks.measure import print_table, timed
from benchmarks.spread_networks import BY_IN_DEGREE, cynetdiff_model, probabilities_of, read_network
from benchmarks.spread_percolation import percolate
from swaygraph.core.spread.degree import influence_degree
from swaygraph.core.spread.options import SpreadOptions

CASES = {
    "anybeat": (0.1, BY_IN_DEGREE),
    "ca-hepph": (0.01, BY_IN_DEGREE),
    "nethept": (0.01, 0.1, BY_IN_DEGREE),
}
TARGET = 0.01
MEDIAN_IN_STANDARD_ERRORS = 0.6745
MATCHING_STANDARD_ERROR = 0.014
"""The setting that aims just under the target."""
REFERENCE = SpreadOptions(degree_error=0.004, seed=99)
WORLDS = 1500
RUNS = 3


def measure_ours(network, probabilities, degree_error, reference, top):
    """The mean over runs of: seconds, median error over all users and over the top, and coverage."""
    rows, uncertain = [], reference.degree > 1
    for seed in range(RUNS):
        run = timed(
            influence_degree, network, probabilities, SpreadOptions(degree_error=degree_error, seed=seed)
        )
        miss = np.abs(run.value.degree - reference.degree)
        covered = miss <= 1.96 * np.hypot(run.value.standard_error, reference.standard_error)
        percent = 100 * miss / reference.degree
        rows.append((run.cpu_seconds, np.median(percent), np.median(percent[top]), covered[uncertain].mean()))
    return np.mean(rows, axis=0).tolist()


def cynetdiff_seconds(model, users, trials):
    """For one cascade from each of these users."""
    gains = timed(lambda: [model.compute_marginal_gains([user], [], trials) for user in users.tolist()])
    return gains.cpu_seconds / trials


def measure(name, network, p):
    probabilities = probabilities_of(network, p)
    reference = influence_degree(network, probabilities, REFERENCE)
    top = np.argsort(-reference.degree)[:50]
    percolate(network, probabilities, 1)
    percolation = timed(percolate, network, probabilities, WORLDS)
    means, variances = percolation.value
    for_all = WORLDS * (np.median(np.abs(means / reference.degree - 1)) / TARGET) ** 2
    # The top users' errors move together, so one run says little, and their variance is the better guide.
    for_top = np.median((variances / means**2)[top]) * (MEDIAN_IN_STANDARD_ERRORS / TARGET) ** 2
    percolation_seconds = max(for_all, for_top) * percolation.cpu_seconds / WORLDS
    model = cynetdiff_model(network, probabilities)
    simulation_seconds = for_all * cynetdiff_seconds(model, network.users[::5], 5) * 5
    simulation_seconds += max(for_top - for_all, 0) * cynetdiff_seconds(model, top, 10)
    seconds, error, top_error, _ = measure_ours(
        network, probabilities, MATCHING_STANDARD_ERROR, reference, top
    )
    speed = {
        "Ours, s": seconds,
        "Error, %": error,
        "Top 50, %": top_error,
        "Percolation, s": percolation_seconds,
        "Ratio": percolation_seconds / seconds,
        "cynetdiff, s": simulation_seconds,
        "Its ratio": simulation_seconds / seconds,
    }
    default = measure_ours(network, probabilities, SpreadOptions.degree_error, reference, top)
    accuracy = dict(zip(("Seconds", "Error, %", "Top 50, %", "Coverage"), default, strict=True))
    accuracy["Sum over percolation's"] = reference.degree.sum() / means.sum()
    return ({"Network": name, "p": p} | columns for columns in (speed, accuracy))


def main(folder):
    rows = [measure(name, read_network(folder, name), p) for name, choices in CASES.items() for p in choices]
    for table in zip(*rows, strict=True):
        print_table(table)


if __name__ == "__main__":
    main(*sys.argv[1:])
