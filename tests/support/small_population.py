"""A simulated table with two attributes, and settings for population experiments on it."""

import numpy as np
import pandas as pd

ROWS = 2000
LOGISTIC = {"estimator": "sklearn.linear_model.LogisticRegression"}
SHARES = {"attribute": "g", "groups": ["a", "b"], "shares": [0.1, 0.5]}


def people():
    random = np.random.RandomState(0)
    g = random.choice(list("abc"), ROWS, p=[0.6, 0.3, 0.1])
    x = random.normal(50 + 5 * (g == "a"), 10)
    return pd.DataFrame(
        {
            "g": g,
            "h": np.where((g == "c") | (random.rand(ROWS) < 0.5), "u", "v"),
            "x": x,
            "kind": [f"k{number}" for number in random.randint(12, size=ROWS)],
            "y": (x + random.normal(0, 10, ROWS) + 8 * (g == "a") > 60).astype(int),
        }
    )


def settings(folder, model=LOGISTIC, **experiment):
    """Write the table into `folder`, and define the experiment `e` and the model `m` on it."""
    if not (path := folder / "people.csv").exists():
        people().to_csv(path, index=False)
    table = {"path": str(path), "label": "y", "attributes": ["g", "h"], "numeric": ["x"]}
    plain = {"design": "population", "dataset": "people", "evaluate": ["g"], "sizes": [50, 200]}
    definitions = {
        "datasets": {"people": table | {"categorical": ["kind"]}},
        "experiments": {"e": plain | {"standardize": True} | experiment},
        "models": {"m": model},
    }
    return {"experiments": ["e"], "models": ["m"], "data": None, "definitions": definitions}
