"""`calibound plan`"""

from dataclasses import asdict
from typing import Annotated

from calibound.cli.numbers import Delta, Gamma, Groups, Psi, real_option
from calibound.cli.output import Format, FormatOption, show


def main(
    epsilon: Annotated[float, real_option("Measure each error to within this, in (0, 1).")],
    gamma: Gamma,
    psi: Psi,
    groups: Groups,
    delta: Delta = 0.05,
    form: FormatOption = Format.TABLE,
) -> None:
    """Count the held-out rows that an audit of one model needs, before any data exists."""
    from calibound.bounds.planning import plan

    result = plan(epsilon=epsilon, delta=delta, gamma=gamma, psi=psi, groups=groups)
    show(form, table=str(result), data=asdict(result), rows=[asdict(result)])
