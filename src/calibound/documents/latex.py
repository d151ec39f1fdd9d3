"""A table as LaTeX, to `\\input` in a document of your own."""

from calibound.documents.model import Table
from calibound.text import printable

_GREEK = ("varepsilon", "delta", "gamma", "psi")
_LATEX = {
    **{letter: f"\\{letter}" for letter in "#$%&_{}"},
    **{letter: f"{{{letter}}}" for letter in "[]*`"},  # active after \\, or part of a ligature
    "-": "-{}",
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "\N{MINUS SIGN}": "$-$",
    "\N{EN DASH}": "--",
    "\N{DAGGER}": r"\dag{}",
    "\N{MULTIPLICATION SIGN}": r"$\times$",
    **{letter: rf"$\{name}$" for letter, name in zip("εδγψ", _GREEK, strict=True)},
    **{raised: f"$^{digit}$" for digit, raised in enumerate("⁰¹²³⁴⁵⁶⁷⁸⁹")},
}


def escape(text: str) -> str:
    """Return LaTeX that sets `text` as it is."""
    return "".join(_LATEX.get(letter, letter) for letter in printable(text))


def latex_table(content: Table, label: str) -> str:
    """Return a table that may span pages. If it has a caption, that takes the `label`."""
    caption = rf"\caption{{{escape(content.caption)}}}\label{{{label}}} \\"
    width = _prose_width(content)
    formats = {
        "label": "l",
        "number": "r",
        "prose": rf">{{\raggedright\arraybackslash}}p{{{width}}}",
    }
    header, *rows = (
        " & ".join(map(escape, row)) + r" \\" for row in [content.header, *content.rows]
    )
    lines = [
        r"% Needs \usepackage{array,booktabs,longtable}",
        r"{\footnotesize\setlength{\tabcolsep}{3pt}",
        rf"\begin{{longtable}}{{@{{}}{''.join(formats[kind] for kind in content.kinds)}@{{}}}}",
        *[caption] * bool(content.caption),
        rf"\toprule {header} \midrule \endfirsthead",
        rf"\toprule {header} \midrule \endhead",
        *rows,
        r"\bottomrule",
        r"\end{longtable}}",
    ]
    return "\n".join(lines) + "\n"


def _prose_width(content: Table) -> str:
    """Share among the wrapping columns what the others leave of a line of about 105 letters."""
    columns = zip(content.kinds, content.header, *content.rows, strict=True)
    taken = sum(max(map(len, cells)) + 2 for kind, *cells in columns if kind != "prose")
    left = max(0.2, 0.97 - taken / 105) / max(1, content.kinds.count("prose"))
    return rf"{left:.2f}\linewidth"
