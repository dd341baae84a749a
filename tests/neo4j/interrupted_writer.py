"""A process that sends itself a signal halfway through a publish, and prints how the publish ended."""

import os
import signal
import sys
from functools import partial
from unittest.mock import patch

import polars as pl

from swaygraph.connector.batches import Batches
from swaygraph.connector.graph import Graph
from swaygraph.connector.lease import LeaseLost
from swaygraph.connector.options import GraphOptions
from swaygraph.connector.publisher import Publisher


def interrupt(task, done, total):
    if task == "Writing edges" and done == 1:
        os.kill(os.getpid(), signal.Signals[sys.argv[1]])


if __name__ == "__main__":
    patch("swaygraph.connector.publisher.Batches", partial(Batches, largest=150)).start()
    connection = {name.lower(): value for name, value in os.environ.items() if name.startswith("NEO4J_")}
    with (
        Graph(GraphOptions(**connection, lease_seconds=2)) as graph,
        Publisher(graph, interrupt) as publisher,
    ):
        try:
            publisher.publish(pl.read_parquet(sys.argv[2]), pl.DataFrame(schema={"user": pl.String}), {})
        except LeaseLost:
            print("fenced")
