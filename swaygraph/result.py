"""What a fit found, from files or from the live store."""

from collections.abc import Callable
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import msgspec
import numpy as np
import polars as pl

from swaygraph.core.arrays import Ints
from swaygraph.core.errors import InputError, SwaygraphError
from swaygraph.core.logins.activity import Activity
from swaygraph.core.logins.fit import LoginSite
from swaygraph.core.network import LinkEstimates
from swaygraph.files.writing import write_table
from swaygraph.folders import RUN, STATE, holds_result, require_room
from swaygraph.streaming.estimate_options import EstimateOptions
from swaygraph.streaming.estimates import Estimates
from swaygraph.streaming.garbage import collector_paused
from swaygraph.streaming.packing import Manifest, pack, unpack

if TYPE_CHECKING:
    import networkx as nx


class Result:
    """Polars frames of edges and users, with ids in the type that they came in."""

    def __init__(
        self,
        estimates: Estimates,
        options: EstimateOptions,
        run: dict[str, Any],
        read_activity: Callable[[], Activity | None],
        id_type: pl.DataType | type[pl.DataType] = pl.String,
    ) -> None:
        self.estimates, self.ids, self.network = estimates, estimates.ids, estimates.network
        self.options = options
        self.run = run
        """What was used, what was found and how far to trust it: the contents of run.json."""
        self.tables: dict[str, pl.DataFrame] = {}
        """The analyses of the log-in model, if `fit` was given users' traits."""
        self.id_type = id_type
        self._read_activity = read_activity

    @cached_property
    def influences(self) -> pl.DataFrame:
        """The published edges: source, target, basis, weight, low, high, confidence and evidence."""
        return self._typed(self.estimates.edges(), "source", "target")

    @cached_property
    def links(self) -> pl.DataFrame:
        """The same for every link that influence could take, with a `published` column."""
        return self._typed(self.estimates.edges(all_links=True), "source", "target")

    @cached_property
    def users(self) -> pl.DataFrame:
        """Each user's properties, null where unknown."""
        return self._typed(self.estimates.users(), "user")

    @property
    def logins(self) -> LinkEstimates | None:
        return fit.links if (fit := self.estimates.fits.get("logins")) else None

    @property
    def cascades(self) -> LinkEstimates | None:
        return fit.links if (fit := self.estimates.fits.get("cascades")) else None

    @property
    def login_site(self) -> LoginSite | None:
        return fit.site if (fit := self.estimates.fits.get("logins")) else None

    @cached_property
    def activity(self) -> Activity | None:
        return self._read_activity() if "logins" in self.estimates.fits else None

    def named(self, positions: Ints) -> pl.Series:
        return self.ids.ids.gather(positions).cast(self.id_type)

    def to_networkx(self) -> "nx.MultiDiGraph[Any]":
        """Users and published edges with their properties. An edge's key is its basis."""
        import networkx as nx

        graph: nx.MultiDiGraph[Any] = nx.MultiDiGraph()
        with collector_paused():
            graph.add_nodes_from(
                (user.pop("user"), {name: value for name, value in user.items() if value is not None})
                for user in self.users.iter_rows(named=True)
            )
            for edge in self.influences.iter_rows(named=True):
                graph.add_edge(edge.pop("source"), edge.pop("target"), edge["basis"], **edge)
        return graph

    def save(self, folder: str | Path, *, all_links: bool = False) -> None:
        """Write influences and users as Parquet and CSV, run.json, and all that `load` needs."""
        folder = Path(folder)
        require_room(folder, self.tables)
        try:
            self._save_state(folder / STATE)
        except OSError as error:
            raise SwaygraphError(f"{folder} cannot be written: {error}. Give another folder.") from error
        edges = (self.links if all_links else self.influences).with_columns(updatedAt=datetime.now(UTC))
        for name, table in ({"influences": edges, "users": self.users} | self.tables).items():
            write_table(table, folder / name)
        (folder / RUN).write_bytes(msgspec.json.format(msgspec.json.encode(self.run)))

    def _save_state(self, state: Path) -> None:
        state.mkdir(parents=True, exist_ok=True)
        packed = pack(self.estimates, self.options, self.run)
        users = packed.users.with_columns(id=self.ids.ids.cast(self.id_type))
        if self.activity:
            users = users.with_columns(counts=pl.Series(self.activity.counts))
            days = {name: getattr(self.activity, name) for name in ("totals", "first_day", "covariates")}
            np.savez(state / "days.npz", **days)
        users.write_parquet(state / "users.parquet", compression="lz4")
        packed.links.write_parquet(state / "links.parquet", compression="lz4", statistics=False)
        (state / "manifest.json").write_bytes(msgspec.json.encode(packed.manifest))

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        """Read what `save` or `swaygraph fit --out` wrote."""
        state = Path(folder) / STATE
        if not holds_result(folder):
            raise InputError(f"{folder} holds no result. Name a folder that `swaygraph fit --out` wrote.")
        manifest = msgspec.json.decode((state / "manifest.json").read_bytes(), type=Manifest)
        users = pl.scan_parquet(state / "users.parquet", glob=False)

        def read_activity() -> Activity:
            counts = users.select("counts").collect().to_series().to_numpy(writable=True)
            with np.load(state / "days.npz") as days:
                return Activity(counts, days["totals"], int(days["first_day"]), days["covariates"])

        estimates = unpack(users, pl.scan_parquet(state / "links.parquet", glob=False), manifest)
        return cls(estimates, manifest.options, manifest.run, read_activity, users.collect_schema()["id"])

    def _typed(self, table: pl.DataFrame, *id_columns: str) -> pl.DataFrame:
        return table.with_columns(pl.col(id_columns).cast(self.id_type))
