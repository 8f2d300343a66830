"""Read handwritten digits with a small VGG, and draw the ones that it is least sure of.

The images are those of Alpaydin and Kaynak (1998), as scikit-learn ships them.
"""

import matplotlib.pyplot as plt
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from thetahat import nn

digits = load_digits()
images = digits.images[..., None]  # (rows, height, width, channels)
X_train, X_test, y_train, y_test = train_test_split(images, digits.target, random_state=0)

layers = [nn.RandomRotation(10)]
for filters in (16, 32):
    layers += [nn.Conv2D(filters, 3, padding="same"), nn.ReLU()] * 2 + [nn.MaxPool2D(2)]
layers += [nn.Flatten(), nn.Dropout(0.2)]

net = nn.NetClassifier(layers, learning_rate="cosine", max_iter=30, tol=None, random_state=0)
net.fit(X_train, y_train, X_val=X_test, y_val=y_test)
print(net.summary())
print(f"Held-out accuracy: {net.score(X_test, y_test):.3f}")

figure = plt.figure(figsize=(11, 4), layout="constrained")
left, right = figure.subfigures(1, 2)
net.plot_loss(left.subplots())
right.suptitle("The least certain held-out digits")
predicted, certainty = net.predict(X_test), net.predict_proba(X_test).max(axis=1)
for ax, row in zip(right.subplots(3, 5).flat, certainty.argsort(), strict=False):
    ax.imshow(X_test[row], cmap="gray_r")
    colour = "black" if predicted[row] == y_test[row] else "firebrick"
    ax.set_title(f"{y_test[row]} read as {predicted[row]}", color=colour, fontsize=9)
    ax.set_axis_off()
figure.savefig("vgg_digits.png")
print("Saved vgg_digits.png")
