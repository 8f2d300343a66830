"""Predict the progress of diabetes from ten measurements, each in its own units.

The data are those of Efron, Hastie, Johnstone and Tibshirani (2004), as scikit-learn ships them.
"""

from sklearn.datasets import load_diabetes
from sklearn.model_selection import train_test_split

import thetahat as th

diabetes = load_diabetes(scaled=False)
X_train, X_test, y_train, y_test = train_test_split(diabetes.data, diabetes.target, random_state=0)

least_squares = th.LinearRegression().fit(X_train, y_train)
ridge = th.RidgeCV(standardize=True).fit(X_train, y_train)

th.show_config()
print(f"\nLeave-one-out chose alpha = {ridge.alpha_:.3g} from {len(ridge.alphas_)} penalties.\n")
print(f"{'':14}{'least squares':>14}{'ridge':>10}")
for name, plain, shrunk in zip(
    diabetes.feature_names, least_squares.coef_, ridge.coef_, strict=True
):
    print(f"{name:14}{plain:14.3f}{shrunk:10.3f}")
scores = [model.score(X_test, y_test) for model in (least_squares, ridge)]
print(f"{'held-out R^2':14}{scores[0]:14.3f}{scores[1]:10.3f}")
