"""What each basis found and how far to trust it, from the record of a run."""

from typing import Any, NamedTuple

from swaygraph.report.wording import counted, percent, whole

Summary = dict[str, Any]


class Score(NamedTuple):
    name: str
    value: float
    text: str


class Trial(NamedTuple):
    """Our result beside what a model with no insight gets."""

    title: str
    scores: tuple[Score, Score]


class Finding(NamedTuple):
    basis: str
    edges: int
    evidence: str
    verdict: str
    trial: Trial | None
    facts: dict[str, str]


def findings_of(run: dict[str, Any]) -> list[Finding]:
    findings = []
    for basis, table, describe in (("logins", "logins", _of_logins), ("cascades", "traces", _of_cascades)):
        if basis in run:
            findings.append(describe(run[basis]))
        elif table in run.get("input", {}):
            verdict = "The window holds no event. Check --until and the window's length."
            findings.append(Finding(basis, 0, "", verdict, None, {}))
    return findings


def _of_logins(summary: Summary) -> Finding:
    window = summary["window"]
    evidence = f"{counted(window['events'], 'log-in')}, {window['firstDay']} to {window['lastDay']}"
    trial = None
    facts = _shares(summary, {"falseShare": "Edges likely to be false"})
    if placebo := summary["placebo"]:
        friends = _rate("Real friends", placebo["friendsPassed"], placebo["friendLinks"])
        strangers = _rate("Strangers", placebo["strangersPassed"], placebo["strangerLinks"])
        trial = Trial("Placebo test: links that pass as influence", (friends, strangers))
        facts |= _shares(summary, {"threshold": "Confidence needed"})
    facts["Days used"] = whole(summary["days"])
    return Finding("logins", summary["edges"], evidence, summary["verdict"], trial, facts)


def _rate(name: str, passed: int, tested: int) -> Score:
    share = passed / tested if tested else 0
    return Score(name, share, percent(share))


def _of_cascades(summary: Summary) -> Finding:
    window = summary["window"]
    evidence = f"{counted(window['events'], 'event')} in {counted(window['cascades'], 'cascade')}"
    trial = None
    if held_out := summary["heldOut"]:
        losses = {
            "Learned probabilities": held_out["logLoss"],
            "One for all links": held_out["uniformLogLoss"],
        }
        ours, uniform = (Score(name, loss, f"{loss:.3g}") for name, loss in losses.items())
        title = f"Error on {counted(held_out['cascades'], 'held-out cascade')} (log-loss; less is better)"
        trial = Trial(title, (ours, uniform))
    facts = _shares(
        summary, {"creditedShare": "Adoptions due to friends", "unexplainedShare": "With no earlier friend"}
    )
    return Finding("cascades", summary["edges"], evidence, summary["verdict"], trial, facts)


def _shares(summary: Summary, names: dict[str, str]) -> dict[str, str]:
    return {name: percent(summary[key]) for key, name in names.items() if summary.get(key) is not None}
