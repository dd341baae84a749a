"""The service's latest estimates, read from the store."""

import polars as pl

from swaygraph.core.errors import InputError
from swaygraph.core.logins.activity import Activity
from swaygraph.files import tables
from swaygraph.result import Result
from swaygraph.streaming.checkpoint import Checkpoints
from swaygraph.streaming.estimate_options import EstimateOptions
from swaygraph.streaming.options import StoreOptions
from swaygraph.streaming.store import Store
from swaygraph.streaming.windows import Frame, LoginWindow


def live_result(location: StoreOptions) -> Result:
    """The estimates of the last checkpoint."""
    store = Store.existing(location)
    saved = Checkpoints(store).load() if store else None
    if store is None or saved is None:
        raise InputError(
            f"The store {location.store} holds no estimates. Run `swaygraph estimate --once`, "
            "set SWAYGRAPH_STORE, or name a folder that `swaygraph fit` wrote with --from."
        )
    estimates, manifest, bookmark = saved
    options = manifest.options

    def read_activity() -> Activity:
        frame = Frame(estimates.ids, bookmark.learned["logins"].clock, options)
        with store.reached():
            rows = store.logins(store.snapshot(), frame.first_day)
            return LoginWindow(frame, rows, read_covariates(options)).activity

    return Result(estimates, options, manifest.run, read_activity)


def read_covariates(options: EstimateOptions) -> pl.DataFrame | None:
    if options.covariates is None:
        return None
    return tables.read_covariates(options.covariates, time_zone=options.window.time_zone).frame
