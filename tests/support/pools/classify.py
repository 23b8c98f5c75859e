"""Logistic regression by scikit-learn, on a seeded split of one of the data sets that it ships.

Unlike a search, the fit is not chaotic: a small change to it is a small change to each sample.
"""

import argparse

import numpy as np
from sklearn import datasets
from sklearn.linear_model import LogisticRegression

PRECISION = np.float64
INVERSE_PENALTY = 1.0
DATA = {
    name: getattr(datasets, f"load_{name}")(return_X_y=True)
    for name in ("breast_cancer", "iris", "wine")
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", choices=DATA)
    parser.add_argument("--seed", type=int, required=True)
    arguments = parser.parse_args()

    x, labels = DATA[arguments.data]
    order = np.random.default_rng(arguments.seed).permutation(len(x))
    held_out, known = np.split(order, [len(x) // 4])
    x = ((x - x[known].mean(axis=0)) / x[known].std(axis=0)).astype(PRECISION)
    model = LogisticRegression(C=INVERSE_PENALTY).fit(x[known], labels[known])
    odds, truth = model.predict_proba(x[held_out]).astype(float), labels[held_out]
    log_loss = -np.log(odds[np.arange(len(truth)), truth]).mean()
    print("log_loss,accuracy,iterations")
    print(f"{log_loss:.8f},{np.mean(odds.argmax(axis=1) == truth):.4f},{model.n_iter_[0]}")


if __name__ == "__main__":
    main()
