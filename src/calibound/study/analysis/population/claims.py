"""The tests of claims 13 to 15, which were fixed before the population experiments were run.

Each compares mean gaps on a logarithmic scale, with a jackknife over the repeats, and the claim
says that the result is below zero. The three claims share ALPHA equally, and a claim's comparisons
share its part equally. One comparison wholly above zero contradicts a claim; support takes all of
them wholly below.
"""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import pandas as pd

from calibound.study.analysis.claims.definitions import ALPHA
from calibound.study.analysis.claims.verdicts import CONTRADICTED, INCONCLUSIVE, NOT_RUN, SUPPORTED
from calibound.study.analysis.jackknife import Estimate
from calibound.study.analysis.population.gaps import Gaps, gaps_of
from calibound.study.results import Run

STATEMENTS = {
    13: "The empirical error converges to the true error as samples increase.",
    14: "A linear SVM needs fewer samples to converge than a network.",
    15: "Balanced data converge fastest.",
}
LINEAR, NETWORK, EVEN = "linear_svm", "relu_net", 0.5
COLUMNS = (
    *("claim", "experiment", "model", "target", "attribute", "size", "share", "statistic"),
    *("estimate", "low", "high", "confidence", "claimed", "result"),
)
_STATISTICS = {
    13: "slope of log gap in log size",
    14: "gap of the linear SVM / gap of the network",
    15: "gap at the even mix / gap at this share",
}


class _Comparison(NamedTuple):
    gaps: Gaps
    size: int | None
    share: float | None
    estimate: Estimate


def _slopes(run: Run, found: Sequence[Gaps]) -> Iterator[_Comparison]:
    for gaps in found:
        if len(gaps.sizes) > 1:
            for j, share in enumerate(gaps.shares):
                yield _Comparison(gaps, None, share, gaps.slope(j))


def _models(run: Run, found: Sequence[Gaps]) -> Iterator[_Comparison]:
    """Compare at each size of the experiments that vary it. Both models saw the same draws."""
    networks = {(g.experiment, g.target, g.attribute): g for g in found if g.model == NETWORK}
    for gaps in found:
        network = networks.get((gaps.experiment, gaps.target, gaps.attribute))
        if gaps.model == LINEAR and network and len(gaps.sizes) > 1:
            difference = gaps.logs - network.logs
            for (i, size), (j, share) in product(enumerate(gaps.sizes), enumerate(gaps.shares)):
                yield _Comparison(gaps, size, share, Estimate.of(difference[i, j]))


def _mixes(run: Run, found: Sequence[Gaps]) -> Iterator[_Comparison]:
    """Compare the even mix with each other one, on the attribute that is mixed."""
    for gaps in found:
        mixed = run.config.definitions.experiments[gaps.experiment].attribute
        if EVEN in gaps.shares and gaps.attribute == mixed:
            difference = gaps.logs[:, [gaps.shares.index(EVEN)]] - gaps.logs
            for (i, size), (j, share) in product(enumerate(gaps.sizes), enumerate(gaps.shares)):
                if share != EVEN:
                    yield _Comparison(gaps, size, share, Estimate.of(difference[i, j]))


def comparisons(run: Run) -> pd.DataFrame:
    """Return a row for each comparison that the run's population experiments allow."""
    found = [gaps for name in run.config.populations() for gaps in gaps_of(run, name)]
    rows = []
    for claim, compare in zip(STATEMENTS, (_slopes, _models, _mixes), strict=True):
        made = list(compare(run, found))
        for gaps, size, share, estimate in made:
            alpha = ALPHA / len(STATEMENTS) / len(made)
            ends = estimate.interval(alpha)
            result = SUPPORTED if ends.high < 0 else CONTRADICTED if ends.low > 0 else INCONCLUSIVE
            shown, claimed = (ends, "< 0") if compare is _slopes else (ends.exp(), "< 1")
            place = gaps.experiment, gaps.model, gaps.target, gaps.attribute, size, share
            rows.append((claim, *place, _STATISTICS[claim], *shown, 1 - alpha, claimed, result))
    return pd.DataFrame(rows, columns=COLUMNS).astype({"size": "Int64"})


def verdicts(compared: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each claim, with the number of its comparisons that went each way."""
    rows = []
    for claim, statement in STATEMENTS.items():
        results = compared.loc[compared["claim"] == claim, "result"].tolist()
        counts = {word: results.count(word) for word in (CONTRADICTED, INCONCLUSIVE, SUPPORTED)}
        verdict = next((word for word, count in counts.items() if count), NOT_RUN)
        rows.append({"claim": claim, "verdict": verdict, "statement": statement, **counts})
    return pd.DataFrame(rows)
