"""Over-fitting: training and test error against a polynomial's degree, and what a penalty does."""

import numpy as np

import thetahat as th

random = np.random.default_rng(0)


def noisy_wave(rows):
    x = random.uniform(0, 1, (rows, 1))
    return x, np.sin(2 * np.pi * x[:, 0]) + random.normal(0, 0.25, rows)


def error(model, x, y):
    return np.sqrt(np.mean((y - model.predict(x)) ** 2))


train, test = noisy_wave(25), noisy_wave(2000)
penalties = {
    "no penalty": {},
    "ridge": {"alpha": 0.1},
    "lasso": {"alpha": 0.01, "penalty": "l1"},
}

print("Root mean squared error. The noise alone gives 0.25.\n")
print(" " * 6 + "".join(f"{name:>20}" for name in penalties))
print("degree" + f"{'train':>12}{'test':>8}" * len(penalties))
for degree in range(1, 16, 2):
    models = [th.PolynomialRegression(degree, **each).fit(*train) for each in penalties.values()]
    cells = (f"{error(model, *train):12.2f}{error(model, *test):8.2f}" for model in models)
    print(f"{degree:6}" + "".join(cells))

chosen = th.PolynomialRegressionCV(range(1, 16), rule="1se").fit(*train)
print(f"\nCross-validation picks degree {chosen.degree_}: test error {error(chosen, *test):.2f}.")
