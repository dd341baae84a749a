"""The paper's analyses of log-in influence: model choice, profiles, targeting and the value of users."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import polars as pl

from swaygraph.compute import executor_for
from swaygraph.core.arrays import Floats, Ints
from swaygraph.core.errors import InputError
from swaygraph.core.executors import SERIAL, Executor
from swaygraph.core.logins.activity import Activity
from swaygraph.core.logins.baseline import fit_baseline
from swaygraph.core.logins.batches import Batch
from swaygraph.core.logins.comparison import MODELS, compare_models
from swaygraph.core.logins.fit import LoginSite, login_impact
from swaygraph.core.logins.profile import regress_confidence
from swaygraph.core.logins.survey import egos_within
from swaygraph.core.logins.targeting import captured, split_impacts
from swaygraph.core.network import OUTSIDER, LinkEstimates
from swaygraph.core.options import require_between
from swaygraph.files.sources import Source
from swaygraph.files.tables import read_traits
from swaygraph.result import Result

MAX_LINKS = 100_000
"""Analyses that refit take a sample of egos with about this many links, unless told otherwise."""

_PROFILE_LINKS = 1_000_000
_FEWEST_PROFILE_EGOS = 10
_TOP_SHARES = np.array([0.001, 0.002, 0.005, 0.01, 0.02, 0.03, 0.05, 0.075, 0.1, 0.15, 0.2])
_DIC_COLUMNS = ("dicSelfOnly", "dicAllFriends", "dicTwoClasses", "dicThreeClasses")
_PROFILE = pl.Schema(
    {"term": pl.String()} | dict.fromkeys(("coefficient", "tValue", "rSquared"), pl.Float64())
)

_NO_LOGINS = "This result has no log-in estimates. Fit it with log-ins."


def analyze(
    result: Result,
    traits: Source = None,
    executor: Executor | None = None,
    *,
    max_links: int = MAX_LINKS,
    workers: int | None = None,
) -> dict[str, pl.DataFrame]:
    """The tables `models`, `egos`, `baseline`, `targeting` and, given users' traits, `profile`."""
    with executor_for(workers, executor) as chosen:
        tables = model_choice(result, chosen, max_links=max_links)
        tables["baseline"] = baseline(result, chosen, max_links=max_links)
        tables["targeting"] = targeting(result, traits, chosen, max_links=max_links)
    if traits is not None:
        tables["profile"] = profile(result, traits)
    return tables


def model_choice(
    result: Result, executor: Executor = SERIAL, *, max_links: int = MAX_LINKS
) -> dict[str, pl.DataFrame]:
    """The DIC of four models of friends' influence: for the site in `models`, and for each ego in `egos`."""
    batch, links = _sample(result, max_links), _links(result)
    comparison = compare_models(batch, _evidence(result).site.model, result.options.logins.seed, executor)
    tested = result.network.links_into(batch.egos)
    influential = np.bincount(
        batch.owners, (links.confidence * (links.evidence > 0))[tested], len(batch.egos)
    )
    egos = pl.DataFrame(
        {
            "user": result.named(batch.egos),
            "bestModel": pl.Series(MODELS).gather(comparison.best),
            **dict(zip(_DIC_COLUMNS, comparison.dic.T, strict=True)),
            "smoothing": comparison.smoothing,
            "influentialFriends": influential.astype(np.float64),
            "influentialShare": influential / np.diff(batch.offsets),
        }
    ).filter(pl.col("smoothing").is_not_nan())
    models = pl.DataFrame(
        {
            "model": MODELS,
            "dic": [egos[column].sum() for column in _DIC_COLUMNS],
            "bestForEgos": [(egos["bestModel"] == model).sum() for model in MODELS],
        }
    )
    return {"models": models if len(egos) else models.clear(), "egos": egos}


def baseline(result: Result, executor: Executor = SERIAL, *, max_links: int = MAX_LINKS) -> pl.DataFrame:
    """One Poisson regression for each link: source, target, weight, tValue and influential."""
    batch = _sample(result, max_links)
    found = fit_baseline(batch, executor)
    ends = {"source": result.named(batch.friends), "target": result.named(batch.egos[batch.owners])}
    table = pl.DataFrame(
        {**ends, "weight": found.weight, "tValue": found.t_value, "influential": found.influential}
    )
    return table.filter(pl.col("tValue") != 0)


def targeting(
    result: Result,
    traits: Source = None,
    executor: Executor | None = None,
    *,
    max_links: int = MAX_LINKS,
    workers: int | None = None,
) -> pl.DataFrame:
    """The impact of the top users of each ranking: ranking, top, topShare, impact and impactShare.

    Users are ranked on the first half of the days and scored on the second, so that the model is not its
    own judge. Only friends of the sampled egos are ranked. The table is empty if there is no influence.
    """
    network, (activity, site) = result.network, _evidence(result)
    egos = _sample(result, max_links if _links(result).published.any() else 0).egos
    with executor_for(workers, executor) as chosen:
        impacts = split_impacts(network, activity, site, egos, result.options.logins, chosen)
    rankings = {
        "model": impacts.model,
        "baseline": impacts.baseline,
        "friend count": impacts.friend_counts,
    }
    if traits is not None:
        numbers = _traits(result, traits)[impacts.users].select(pl.selectors.numeric()).cast(pl.Float64)
        rankings |= {
            f"{trait.name} (trait)" if trait.name in rankings else trait.name: trait.to_numpy()
            for trait in numbers
        }
    ranked, whole = max(len(impacts.users), 1), float(impacts.later.sum())
    tops = np.unique(np.ceil(_TOP_SHARES * ranked))
    sizes = {"top": tops.astype(np.int64), "topShare": tops / ranked}
    curves = pl.concat(
        pl.DataFrame({"ranking": name, **sizes, "impact": captured(scores, impacts.later, tops)})
        for name, scores in rankings.items()
    )
    return curves.with_columns(impactShare=pl.col("impact") / whole).filter(pl.lit(whole > 0))


def profile(result: Result, traits: Source) -> pl.DataFrame:
    """Logit confidence regressed on the traits of each pair: term, coefficient, tValue and rSquared."""
    network, estimates = result.network, _links(result)
    links = network.links_into(_sample(result, _PROFILE_LINKS).egos)
    links = links[estimates.evidence[links] > 0]
    friends, egos = network.sources[links], network.targets[links]
    terms = _pair_terms(_traits(result, traits), friends, egos)
    if len(np.unique(egos)) < _FEWEST_PROFILE_EGOS:
        return _PROFILE.to_frame()
    found = regress_confidence(estimates.confidence[links], np.column_stack(list(terms.values())), egos)
    t_values = pl.Series(found.coefficients) / pl.Series(found.standard_errors).replace(0, None)
    names = pl.Series(list(terms)).gather(found.terms)
    return pl.DataFrame(
        [names, pl.Series(found.coefficients), t_values, pl.Series([found.r_squared] * len(names))], _PROFILE
    )


def retention_value(result: Result, users: Iterable[object], revenue_per_login: float = 1.0) -> pl.DataFrame:
    """What the site loses a day if these users leave: their own log-ins, and those they cause in the rest."""
    require_between("revenue_per_login", revenue_per_login, 0, 1e12)
    links, ids = _links(result), [users] if isinstance(users, str) else [str(user) for user in users]
    positions = result.ids.positions(pl.Series(ids, dtype=pl.String))
    if (unknown := np.flatnonzero(positions == OUTSIDER)).size:
        raise InputError(
            f"The user {ids[unknown[0]]!r} is not in the network. Give ids as they are in the edges."
        )
    leaving = np.unique(positions)
    on_those_who_stay = links._replace(weight=links.weight.copy())
    on_those_who_stay.weight[result.network.links_into(leaving)] = 0
    impact = login_impact(result.network, on_those_who_stay, result.options.logins)[leaving]
    daily = result.users["dailyLogins"].gather(leaving).fill_null(0).to_numpy()
    own, caused = float(daily.sum()), float(np.nansum(daily * impact))
    lost = {"ownLogins": own, "friendsLogins": caused, "lostLogins": own + caused}
    return pl.DataFrame({"users": len(leaving), **lost, "lostRevenue": (own + caused) * revenue_per_login})


class _Evidence(NamedTuple):
    activity: Activity
    site: LoginSite


def _evidence(result: Result) -> _Evidence:
    if result.activity is None or result.login_site is None:
        raise InputError(_NO_LOGINS)
    return _Evidence(result.activity, result.login_site)


def _links(result: Result) -> LinkEstimates:
    if result.logins is None:
        raise InputError(_NO_LOGINS)
    return result.logins


def _sample(result: Result, max_links: int) -> Batch:
    """A stable sample of the egos who were fitted."""
    fitted = np.zeros(result.network.size, np.bool_)
    fitted[result.network.targets[_links(result).evidence > 0]] = True
    return Batch.of(
        result.network, _evidence(result).activity, egos_within(result.network, fitted, max_links)
    )


def _traits(result: Result, traits: Source) -> pl.DataFrame:
    """A row for each user of the network, in its order."""
    table, users = read_traits(traits).frame, result.ids.ids.to_frame("user")
    if users.join(table, on="user", how="semi").is_empty():
        raise InputError(
            "No user in the table of traits is in the network. Give ids as they are in the edges."
        )
    aligned = users.join(table, on="user", how="left", maintain_order="left").drop("user")
    floats = pl.selectors.float()
    return aligned.with_columns(pl.when(floats.is_finite()).then(floats))


def _pair_terms(traits: pl.DataFrame, friends: Ints, egos: Ints) -> dict[str, Floats]:
    """Whether a pair shares each category, and their amounts of each number. Gaps count as average."""
    terms = []
    for trait in traits:
        if trait.dtype.is_temporal():
            trait = trait.dt.epoch("d") if trait.dtype in (pl.Date, pl.Datetime) else trait.to_physical()
        friend, ego, name = trait.gather(friends), trait.gather(egos), trait.name
        if trait.dtype.is_numeric() or trait.dtype == pl.Boolean:
            terms += [friend.alias(f"friend's {name}"), ego.alias(f"own {name}")]
        if trait.dtype.is_numeric():
            terms.append((friend > ego).alias(f"friend has more {name}"))
        else:
            terms.append((friend == ego).alias(f"same {name}"))
    filled = (term.cast(pl.Float64).fill_null(strategy="mean").fill_null(0) for term in terms)
    return {"intercept": np.ones(len(egos))} | {term.name: term.to_numpy() for term in filled}
