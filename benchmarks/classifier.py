"""Compare `MulticalibratedClassifier` with `CalibratedClassifierCV`, all at their defaults.

    python benchmarks/classifier.py

It fetches Adult and COMPAS, unless $CALIBOUND_DATA holds them; scikit-learn ships the digits. Each
calibrator wraps the same estimator and sees the same rows: once to cross-validate it, and once
frozen, having been trained on half of those rows. The estimators see the groups too. The worst
group's error is the largest cumulative error on the test rows, of any class in any group of 200.
A case is the mean over as many random splits as give 20,000 test rows, since on a small table one
split moves a difference in log loss by more than 0.002.
"""

import math
import os
import tempfile
import time
import warnings
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_limits

from calibound import MulticalibratedClassifier, audit
from calibound.data.adult import COLUMNS
from calibound.data.catalog import RAW_FILES
from calibound.data.download import fetch

TEST_ROWS = 20_000
MODELS = {
    "logistic": make_pipeline(StandardScaler(), LogisticRegression()),
    "svm": make_pipeline(StandardScaler(), LinearSVC(C=0.1)),
    "bayes": GaussianNB(),
    "forest": RandomForestClassifier(30, min_samples_leaf=3, random_state=0),
}


def read(name, **options):
    local = os.environ.get("CALIBOUND_DATA")
    with tempfile.TemporaryDirectory() as folder:
        sources = ["local"] if local else ["publisher", "mirror"]
        fetch(RAW_FILES[name], Path(folder, name), sources=sources, folder=local and Path(local))
        return pd.read_csv(Path(folder, name), **options)


def tables():
    """Yield each table's name, inputs, labels, groups, and the number of rows to fit on."""
    adult = read("adult.data", names=COLUMNS.split(), skipinitialspace=True)
    groups = adult[["sex", "race"]].assign(band=np.digitize(adult.age, [30, 45, 60]))
    X = adult.drop(columns=["income", "fnlwgt", "education", "native-country"])
    yield "Adult, income", X, adult.income, groups, 12_000
    X = X.drop(columns=["relationship", "marital-status"])
    yield "Adult, relationship", X, adult.relationship, groups, 12_000
    compas = read("compas-scores-two-years.csv")
    X = compas[["age", "sex", "priors_count", "c_charge_degree", *compas.filter(like="juv_")]]
    yield "COMPAS", X, compas.two_year_recid, compas[["sex", "race", "age_cat"]], 4_000
    X, y = load_digits(return_X_y=True, as_frame=True)
    yield "Digits", X, y, pd.DataFrame({"bold": X.sum(axis=1) > 310}), 1_100


def measure(calibrator, X, y, groups, fit, test):
    start = time.process_time()
    p = calibrator.fit(X.iloc[fit], y[fit]).predict_proba(X.iloc[test])
    seconds, classes = time.process_time() - start, calibrator.classes_
    scores = dict(zip(classes, p.T, strict=True))
    found = audit(label=y[test], class_scores=scores, groups=groups.iloc[test]).groups
    worst = max(group.estimate for group in found if group.n >= 200)
    return {"loss": log_loss(y[test], p, labels=classes), "worst": worst, "seconds": seconds}


def results():
    for table, inputs, labels, groups, rows in tables():
        y = np.unique(labels, return_inverse=True)[1]
        codes = groups.apply(lambda column: pd.factorize(column)[0]).add_prefix("group ")
        X = pd.get_dummies(inputs, dtype=float).join(codes)
        splits = range(math.ceil(TEST_ROWS / (len(y) - rows)))
        for split, (name, model) in product(splits, MODELS.items()):
            fit, test = np.split(np.random.default_rng(split).permutation(len(y)), [rows])
            first, second = np.array_split(fit, 2)
            case = {"table": table, "model": name, "split": split}
            frozen = FrozenEstimator(clone(model).fit(X.iloc[first], y[first]))
            for use, estimator, given in ("cv", model, fit), ("frozen", frozen, second):
                calibrators = {"ours": MulticalibratedClassifier(estimator, groups=list(codes))}
                for peer in "sigmoid", "isotonic", *["temperature"] * (len(set(y)) > 2):
                    calibrators[peer] = CalibratedClassifierCV(estimator, method=peer)
                for method, calibrator in calibrators.items():
                    found = measure(calibrator, X, y, groups, given, test)
                    yield {"use": use, **case, "method": method, **found}


def main():
    warnings.simplefilter("ignore")
    case = ["use", "table", "model"]
    splits = pd.DataFrame(results()).pivot(index=[*case, "split"], columns="method")
    found = splits.groupby(case).mean()
    print(found.round(4).to_string())
    for peer in "sigmoid", "isotonic", "temperature":
        ours, other = (found.xs(method, axis=1, level=1) for method in ("ours", peer))
        more = (ours - other).dropna()
        single = (splits.loss["ours"] - splits.loss[peer]).dropna()
        print(
            f"Of {len(single)} single splits, {peer} wins by over 0.002 in {sum(single > 0.002)} "
            f"and by at most {single.max():.4f}, and loses by over 0.002 in {sum(single < -0.002)}."
        )
        for use, rows in more.groupby("use"):
            print(
                f"Ours minus {peer}, {use}, {len(rows)} cases: log loss {rows.loss.mean():+.4f} on "
                f"average, at most {rows.loss.max():+.4f}, over 0.002 in {sum(rows.loss > 0.002)}; "
                f"worst group {rows.worst.mean():+.4f}, smaller in {sum(rows.worst < 0)}; median "
                f"ratio of times {(ours.seconds / other.seconds)[use].median():.1f}"
            )


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
