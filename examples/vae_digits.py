"""Draw new digits with a conditional variational autoencoder.

The images are those of Alpaydin and Kaynak (1998), as scikit-learn ships them.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_digits

from thetahat import nn

digits = load_digits()
images = digits.images / 16  # Values from 0 to 1 get the Bernoulli likelihood.

vae = nn.ConditionalVAE(latent_dim=4, max_iter=150, tol=None, random_state=0)
vae.fit(images, digits.target)
print(vae.summary())
print(f"ELBO: {vae.score(images, digits.target):.1f} nats for each image")

asked = np.tile(np.arange(10), 5)
figure, axes = plt.subplots(5, 10, figsize=(8, 4.4), layout="constrained")
figure.suptitle("Five new images of each digit")
for ax, image in zip(axes.flat, vae.sample(asked), strict=True):
    ax.imshow(image, cmap="gray_r", vmin=0, vmax=1)
    ax.set_axis_off()
figure.savefig("vae_digits.png")
print("Saved vae_digits.png")
