"""Forecasts of real cascades from the weights alone: python -m benchmarks.cascade_held_out DATA_FOLDER

A trial is a user with a friend who adopted strictly earlier.
Its forecast is 1 - prod(1 - p) over such friends.
"""

import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.optimize import minimize_scalar
from scipy.stats import rankdata

import swaygraph
from benchmarks.measure import print_table

SURE = 1e-6


class Trials(NamedTuple):
    trial: np.ndarray
    link: np.ndarray
    adopted: np.ndarray

    @classmethod
    def of(cls, edges, traces):
        tries = (
            edges.with_row_index("link")
            .join(traces.rename({"user": "source", "time": "sent"}), on="source")
            .join(traces.rename({"user": "target"}), on=["cascade", "target"], how="left")
            .filter(pl.col("time").is_null() | (pl.col("sent") < pl.col("time")))
            .with_columns(trial=pl.struct("cascade", "target").rank("dense") - 1)
        )
        trial = tries["trial"].to_numpy()
        return cls(trial, tries["link"].to_numpy(), np.bincount(trial, tries["time"].is_not_null()) > 0)

    def forecasts(self, p):
        return -np.expm1(np.bincount(self.trial, np.log1p(-np.minimum(p, 1 - 1e-12))[self.link]))

    def log_loss(self, p):
        forecasts = np.clip(self.forecasts(p), SURE, 1 - SURE)
        return -np.log(np.where(self.adopted, forecasts, 1 - forecasts)).mean()

    def auc(self, p):
        ranks, adopters = rankdata(self.forecasts(p).round(12)), self.adopted.sum()
        return (ranks[self.adopted].mean() - (adopters + 1) / 2) / (len(ranks) - adopters)

    def plain_em(self, fallback):
        """The published update, with every earlier friend as a parent."""
        attempts, won = np.bincount(self.link, minlength=len(fallback)), self.adopted[self.trial]
        wins = Trials(np.unique(self.trial[won], return_inverse=True)[1], self.link[won], None)
        p = fallback
        for _ in range(200):
            credit = np.bincount(wins.link, 1 / wins.forecasts(p)[wins.trial], len(p))
            p = np.where(attempts > 0, p * credit / np.maximum(attempts, 1), fallback)
        return p


def split(traces):
    order = traces.group_by("cascade").agg(pl.col("time").min()).sort("time", "cascade")["cascade"]
    early = pl.col("cascade").is_in(order.head(int(0.8 * len(order))).implode())
    return traces.filter(early), traces.filter(~early)


def scores(folder):
    edges = pl.read_csv(folder / "edges.csv.gz")
    training, testing = split(pl.read_csv(folder / "traces.csv.gz", try_parse_dates=True))
    earlier, later = Trials.of(edges, training), Trials.of(edges, testing)
    best = minimize_scalar(lambda log: earlier.log_loss(np.full(len(edges), np.exp(log))), bounds=(-12, 0))
    uniform = np.full(len(edges), np.exp(best.x))
    links = swaygraph.fit(edges, traces=training, directed=True).links
    ours = edges.join(links, on=["source", "target"], maintain_order="left")["weight"].to_numpy()
    for model, p in {"uniform p": uniform, "plain EM": earlier.plain_em(uniform), "default": ours}.items():
        yield {
            "Set": folder.name,
            "Model": model,
            "Log-loss": later.log_loss(p),
            "Under uniform, %": 100 * (1 - later.log_loss(p) / later.log_loss(uniform)),
            "AUC": later.auc(p),
        }


def main(folder):
    print_table([row for name in ("ciao", "christianity") for row in scores(Path(folder, name))])


if __name__ == "__main__":
    main(*sys.argv[1:])
