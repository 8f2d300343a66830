"""Forecast a day of simulated hourly demand from the three days before it, with an LSTM."""

import matplotlib.pyplot as plt
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.metrics import mean_absolute_error

from thetahat import nn

PAST, AHEAD, SPLIT = 72, 24, 3000

hours = np.arange(4000)
daily, slow = np.sin(2 * np.pi * hours / 24), np.sin(2 * np.pi * hours / 168)
demand = 900 + 120 * slow + (150 + 70 * slow) * daily
demand += np.random.default_rng(0).normal(0, 20, len(hours))


def windows(series):
    """Inputs of shape (rows, steps, features), and the hours that follow each."""
    spans = sliding_window_view(series, PAST + AHEAD)
    return spans[:, :PAST, None], spans[:, PAST:]


X_test, y_test = windows(demand[SPLIT:])
net = nn.NetRegressor([nn.LSTM(32)], learning_rate_init=0.01, max_iter=20, tol=None, random_state=0)
net.set_params(learning_rate="cosine", clip_norm=5).fit(*windows(demand[:SPLIT]))
forecasts = net.predict(X_test)
print(net.summary())
print(f"Mean error of the LSTM: {mean_absolute_error(y_test, forecasts):.1f}")
print(f"Of repeating the last day: {mean_absolute_error(y_test, X_test[:, -AHEAD:, 0]):.1f}")

figure, ax = plt.subplots(figsize=(10, 4), layout="constrained")
days = slice(0, 10 * AHEAD, AHEAD)
ax.plot(y_test[days].ravel(), ".", color="grey", label="held-out demand")
ax.plot(forecasts[days].ravel(), label="forecast, made once a day")
ax.set(xlabel="hour", ylabel="demand")
figure.legend(loc="outside upper center", ncols=2)
figure.savefig("lstm_forecast.png")
print("Saved lstm_forecast.png")
