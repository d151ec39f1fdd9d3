"""The plain words of a report to send: whom the scores serve, why, and on what assumptions."""

from collections.abc import Iterator, Sequence

from calibound.auditing.findings import GroupError, Verdict, count_verdicts
from calibound.auditing.probabilities import ProbabilityAudit
from calibound.auditing.result import Audit
from calibound.auditing.subgroups import SubgroupAudit
from calibound.documents.model import Section, table
from calibound.plots.marks import Group
from calibound.text import counted, outwards, printable, quoted

_LETTERS = 260  # of names in one sentence, so that the first page holds them and the chart
_MOST_REASONS = 30


def headline(audit: Audit) -> str:
    """Give the verdict, or say that there is none."""
    if audit.verdict is None:
        return "Findings without a verdict"
    words = "too little data to judge by" if audit.verdict is Verdict.UNDECIDED else audit.verdict
    return f"Verdict: {words} the tolerance of {audit.settings.tolerance:g}"


def tally(audit: Audit, groups: Sequence[Group]) -> str:
    """Count the groups by their verdicts, or else those that are off."""
    if audit.verdict:
        found = count_verdicts(group.verdict for group in groups)
        return f'the overall verdict is "{audit.verdict}" (named groups: {found})'
    off = sum(group.off for group in groups)
    verb = "is" if 1 in (off, len(groups)) else "are"
    return f"{off:,} of {counted(len(groups), 'group')} {verb} shown to be off"


def findings(audit: Audit, groups: Sequence[Group], what: str = "") -> list[str]:
    """Say for whom the model's output, which is called `what`, can be trusted."""
    what = what or ("scores" if audit.groups else "predictions")
    found = _verdicts(audit, groups, what) if audit.verdict else _faults(audit, groups, what)
    if isinstance(audit, SubgroupAudit):
        search = audit.subgroups
        words = f"none of {search.searched:,} is shown to be off"
        if search.found:
            outside = search.found[0].verdict is Verdict.OUTSIDE
            words = (
                f"a fault is shown in {search.off:,} of {search.searched:,}, whatever holds for "
                f"their groups on average. The {what} are {search.found[0].direction} where "
                f"{search.found[0].name}{', which is outside the tolerance' * outside}"
            )
        open_ = " That does not show them to be within." * (search.verdict is Verdict.UNDECIDED)
        found.append(f"- Subgroups: {words}. {search.promise}{open_}")
    if isinstance(audit, ProbabilityAudit):
        if trend := audit.trend:
            found.append(
                f"- Over time: each group is judged on its latest {trend.unit}s, up to "
                f"{trend.recent[0].last}. {trend.sentences()[0].removeprefix('- ')}"
            )
        if compared := audit.comparison:
            won = [
                f"{quoted(model)} is shown to be better in {count:,}"
                for model in (compared.score, compared.against)
                if (count := sum(group.better == model for group in compared.groups))
            ]
            words = " and ".join(won) or "neither is shown to be better in any"
            found.append(
                f"- Two models: by the Brier scores of {quoted(compared.score)} and "
                f"{quoted(compared.against)}, {words} of {counted(len(compared.groups), 'group')}."
            )
    return found


def _verdicts(audit: Audit, groups: Sequence[Group], what: str) -> list[str]:
    openings = {
        Verdict.OUTSIDE: f"The {what} cannot be trusted for",
        Verdict.WITHIN: f"The {what} can be trusted, on average and within the tolerance, for",
        Verdict.UNDECIDED: "There is too little data to tell for",
    }
    found, factor = [], audit.settings.ratio_factor
    for verdict, opening in openings.items():
        if not (some := [group for group in groups if group.verdict is verdict]):
            continue
        sentence = f"- {opening} {_named(some, len(groups))}."
        events = [group.standing for group in some if group.standing]
        if events and verdict is not Verdict.OUTSIDE and (off := sum(g.off for g in some)):
            sentence += f" Some miscalibration is shown in {off:,} of these."
        loose = sum(
            (g.ratio_low or 0) < 1 / factor or g.ratio_high is None or g.ratio_high > factor
            for g in events
        )
        if loose and verdict is Verdict.WITHIN:
            sentence += (
                f" In {loose:,} of them, the events could still differ from those expected by more "
                f"than a factor of {factor:g}."
            )
        if verdict is Verdict.WITHIN and audit.verdict is Verdict.OUTSIDE:
            sentence += " This does not clear anyone who is also in a group or subgroup that fails."
        found.append(sentence)
    if all(group.verdict is not Verdict.WITHIN for group in groups):
        found.append("- No group is shown to be within the tolerance.")
    return found


def _faults(audit: Audit, groups: Sequence[Group], what: str) -> list[str]:
    found = [f"No tolerance was given, so nothing here says that the {what} are good enough."]
    if not audit.groups:  # a predicted label is nearly always wrong for someone
        differ = sum(gap.differs for gap in audit.gaps)
        clearest = [
            f"- The clearest error is for {g.name}: {_error(g)}." for g in groups[:1] if g.off
        ]
        return [
            *found,
            *clearest,
            f"- In {differ:,} of {counted(len(audit.gaps), 'comparison')} of two groups, the same "
            "prediction is shown to be right more often in one than in the other.",
        ]
    if off := [group for group in groups if group.off]:
        found.append(f"- The {what} are shown to be miscalibrated for {_named(off, len(groups))}.")
    if rest := [group for group in groups if not group.off]:
        found.append(
            f"- No fault is shown for {_named(rest, len(groups))}. That is no pass: the limits say "
            "how large an error could still be."
        )
    return found


def _named(some: Sequence[Group], total: int) -> str:
    """Return "2 of 9 groups: sex = Male; race = Asian". A name may hold commas."""
    names: list[str] = []
    for group in some:
        name = "all rows taken together" if group.name == "everyone" else printable(group.name, 90)
        if sum(map(len, names)) + len(name) > _LETTERS:
            break
        names.append(name)
    names += [f"and {len(some) - len(names):,} more"] * (len(names) < len(some))
    return f"{len(some):,} of {counted(total, 'group')}: {'; '.join(names)}"


def confidence(covered: str, notes: int) -> str:
    """Say how sure the first page is, and point to any remarks on the input."""
    remarks = f' See the note{"s" * (notes > 1)} under "How this was computed".' * bool(notes)
    return (
        f'"Shown" means shown by guaranteed limits. {covered} They rest on the assumptions at the '
        f"end of this report.{remarks}"
    )


def reasons(groups: Sequence[Group]) -> Iterator[Section]:
    """Say why each group that did not pass got its verdict."""
    failed = [group for group in groups if group.verdict not in (None, Verdict.WITHIN)]
    rows = [(g.name, f"{g.n:,}", g.verdict, _reason(g)) for g in failed[:_MOST_REASONS]]
    cut = [f"These are the {len(rows)} gravest of {len(failed):,}."] * (len(rows) < len(failed))
    if rows:
        yield Section("Groups that do not pass", [*cut, table("", "group|n#|verdict|why~", rows)])


def _reason(group: Group) -> str:
    if group.standing and group.standing.verdict is group.verdict:
        return str(group.standing.reason)
    return _error(group)


def _error(group: Group) -> str:
    if not (c := group.farthest).n:
        return f"it has no rows {c.phrase}"
    return f"the error of its rows {c.phrase} lies between {' and '.join(outwards(c.low, c.high))}"


def method(audit: Audit) -> Iterator[Section]:
    """Say what is measured, and what each verdict takes."""
    tolerance, factor = audit.settings.tolerance, audit.settings.ratio_factor
    measured = "the error of every predicted label"
    meaning = "The error of a predicted label is the share of its rows whose true label is another."
    if audit.groups:
        cumulative = isinstance(audit.groups[0], GroupError)
        measured = "its cumulative error" if cumulative else "the error of every bin"
        meaning = (
            "Scores are calibrated if, of the rows scored 0.2, a share of 0.2 is positive, and "
            "likewise for every score."
        )
    blocks = [
        meaning,
        "Guaranteed limits, which the tables call low and high, hold at any number of rows. "
        "Where a group has rows and no high, there is no upper limit."
        + " The band of a smooth curve and any margin after ± are only approximate, and decide "
        "nothing." * bool(audit.groups),
    ]
    if tolerance:
        ratio = (
            f"its ratio of observed to expected events is shown to lie {{}} a factor of {factor:g}"
        )
        outside, within = f"some predicted label's error is shown to exceed {tolerance:g}", ""
        if audit.groups:
            error = "its cumulative error or " * cumulative + "a bin's error"
            outside = f"{error} is shown to exceed {tolerance:g}, or {ratio.format('beyond')}"
            within = ", its count of events raises no doubt"
        if audit.settings.ratio_tolerance:
            within = f", {ratio.format('within')}"
        blocks += [
            f"- A group is outside if {outside}.",
            f"- It is within if {measured} is shown to be at most {tolerance:g}{within}, and it "
            "is not outside.",
            "- Otherwise there is too little data, which is no pass.",
        ]
    yield Section("Method", blocks)


def assumptions(audit: Audit) -> Section:
    """List what the guarantee rests on, and what it does not cover."""
    looks = (
        "The limits also hold when the audit is run again as rows are added."
        if audit.settings.anytime
        else "The number of rows was not chosen by looking at results."
    )
    weights = " once they are weighted, and no weight can exceed the largest that is stated above"
    facts = [
        "The rows are independent of each other, and the model was not fitted or tuned on them.",
        f"The rows represent the population on which the model is used"
        f"{weights * bool(audit.weighting)}. Nothing is shown about another population, or a later "
        "time.",
        "The labels are the true outcomes, and any dropped rows are like the others.",
        f"The groups and any tolerance were chosen before the results were seen. {looks}",
        "A finding is about a group on average, and not about each person in it. Calibration "
        "alone does not make a model accurate or fair.",
    ]
    opening = "calibound cannot verify the following. Whoever relies on this report should."
    return Section("Assumptions", [opening, *(f"- {fact}" for fact in facts)])
