"""Screen cells when a missed cancer costs twenty times a false alarm.

The data is Wolberg, Street and Mangasarian's Wisconsin Diagnostic Breast Cancer set, as
scikit-learn ships it. The costs are made up for the example.
"""

import numpy as np
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import StratifiedKFold

import fastbayes as fb

COSTS: dict[str, dict[str, float] | float] = {
    "clear": {"benign": 0, "malignant": 20},
    "treat": {"benign": 1, "malignant": 0},
}


def main() -> None:
    cells = load_breast_cancer()
    X, y = cells.data, cells.target_names[cells.target]

    # Each row gets its posteriors from models that were chosen and fitted without it.
    plain, tuned = np.empty((2, len(y), 2))
    for train, test in StratifiedKFold(10, shuffle=True, random_state=0).split(X, y):
        plain[test] = fb.fit(X[train], y[train]).predict_proba(X[test])
        tuned[test] = fb.tune(X[train], y[train]).model.predict_proba(X[test])

    loss, with_referral = fb.Loss(COSTS), fb.Loss({**COSTS, "refer": 0.3})
    # With no evidence, the posteriors are the classes' shares.
    shares = np.tile(np.unique(y, return_counts=True)[1] / len(y), (len(y), 1))
    best = fb.evaluate(with_referral, tuned, y)
    reports = {
        f"Best constant action ({loss.decide(shares[0])})": fb.evaluate(loss, shares, y),
        "Most probable class, tuned": fb.evaluate(loss, np.eye(2)[tuned.argmax(axis=1)], y),
        "Least risk, plain fit": fb.evaluate(loss, plain, y),
        "Least risk, tuned": fb.evaluate(loss, tuned, y),
        f"With referral: best constant action ({with_referral.decide(shares[0])})": fb.evaluate(
            with_referral, shares, y
        ),
        "With referral: least risk, tuned": best,
    }

    print(f"Costs\n{with_referral}\n\nMean cost of {len(y)} held-out rows, with a 95% interval")
    for title, report in reports.items():
        low, high = report.interval()
        print(f"{title:<45}{report.risk:.3f} ({low:.2f} to {high:.2f})")
    print(f"\nThe last rule's decisions: {best}")


if __name__ == "__main__":
    main()
