"""Simulated probabilities whose truth is known."""

import numpy as np
import pandas as pd
from scipy.special import expit


def simulate(rows, seed=0):
    """Return labels, their `true` probabilities, and scores that are wrong in known ways.

    `skewed` is too sure everywhere and too high in group b. `pocket` is too low only where x is
    above 0.5 and the colour is red.
    """
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "g": random.choice(["a", "b", "c"], rows, p=[0.5, 0.4, 0.1]),
            "colour": random.choice(["red", "green", "blue"], rows),
            "x": random.random(rows).round(3),
        }
    )
    odds = random.normal(-0.3, 1.2, rows)
    return table.assign(
        y=(random.random(rows) < expit(odds)).astype(int),
        true=expit(odds),
        skewed=expit(2 * odds + 1.5 * (table.g == "b")),
        pocket=expit(odds - 2 * ((table.x > 0.5) & (table.colour == "red"))),
    )
