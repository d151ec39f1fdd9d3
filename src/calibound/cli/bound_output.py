"""What `calibound bound` prints."""

from collections.abc import Sequence
from dataclasses import asdict

from calibound.bounds import Bound, lower_bound
from calibound.bounds.lift import LABELS, format_size
from calibound.cli.output import Format, show
from calibound.text import aligned, paragraph


def show_bounds(
    form: Format, answer: Bound, others: Sequence[Bound], *, lower: bool, solved_for: str
) -> None:
    """Print `answer`, and beside it the other methods and, if asked, the `lower` bound."""
    least = None
    if lower and solved_for == "samples":
        least = lower_bound(
            epsilon=answer.epsilon, delta=answer.delta, gamma=answer.gamma, psi=answer.psi
        )
    record = asdict(answer) | {"lower_bound": least}
    brief = ("method", "samples", "epsilon", "guarantee", "status")
    alternatives = [{key: getattr(other, key) for key in brief} for other in others]
    show(
        form,
        table=_text(answer, others, least, solved_for),
        data=record | {"alternatives": alternatives},
        rows=[record | {"assumptions": " ".join(answer.assumptions)}],
    )


def _value(bound: Bound, name: str) -> str:
    if name == "samples":
        return "no solution" if bound.samples is None else format_size(bound.samples)
    return "1 (vacuous)" if bound.status == "vacuous" else f"{bound.epsilon:.4g}"


def _text(answer: Bound, others: Sequence[Bound], least: int | None, solved_for: str) -> str:
    promise = answer.note
    if answer.guarantee:
        promise = (
            f"With probability at least 1 - {answer.delta:g}, each covered category's measured "
            f"calibration error is within {answer.epsilon:.4g} of its true one. "
            "This does not say that the error is small."
        )
    fields = {
        "Samples": _value(answer, "samples"),
        "Epsilon": _value(answer, "epsilon"),
        "Method": f"{answer.method}: {LABELS[answer.method]}",
        "Base": answer.base,
        "Guarantee" if answer.guarantee else "Warning": promise,
    }
    lines = [paragraph(text, f"{name:<11}", " " * 11) for name, text in fields.items()]
    lines += ["", "Assumptions", *(paragraph(line, "- ", "  ") for line in answer.assumptions)]
    rows = [[other.method, _value(other, solved_for)] for other in others]
    if least:
        rows.append(["lower bound for any method", format_size(least)])
    if rows:
        lines += ["", aligned(["For comparison", solved_for], rows, right={solved_for})]
    return "\n".join(lines)
