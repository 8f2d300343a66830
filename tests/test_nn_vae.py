"""The variational autoencoders."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import stats
from sklearn.datasets import load_digits

import thetahat as th
from tests.support import assert_close
from thetahat import nn

DIGITS = load_digits()
IMAGES = DIGITS.images / 16


def vae(epochs=3, kind=nn.VAE, **parameters):
    schedule = {"max_iter": epochs, "tol": None, "learning_rate_init": 5e-3, "random_state": 0}
    return kind(3, (32,), **schedule | parameters)


def test_codes_reconstruct_rows_of_any_shape():
    model = vae(30).fit(IMAGES, X_val=IMAGES[:300])
    codes = model.transform(IMAGES)
    assert (model.likelihood_, codes.shape) == ("bernoulli", (len(IMAGES), 3))
    assert np.mean((model.inverse_transform(codes) - IMAGES) ** 2) < 0.7 * IMAGES.var(0).mean()
    assert model.score(IMAGES) == pytest.approx(-model.loss_, 0.02)
    assert model.score(IMAGES[:300]) == pytest.approx(-model.validation_loss_curve_[-1], 0.02)
    assert list(model.get_feature_names_out()) == ["vae0", "vae1", "vae2"]


def test_samples_follow_their_seed_through_a_pickle():
    model = vae().fit(IMAGES)
    drawn = model.sample(50, random_state=1)
    assert drawn.shape == (50, 8, 8)
    assert 0 <= drawn.min() < drawn.max() <= 1
    assert_array_equal(pickle.loads(pickle.dumps(model)).sample(50, random_state=1), drawn)
    assert not np.allclose(model.sample(50, random_state=2), drawn)


def test_bytes_are_modelled_as_shares_of_255():
    pixels = (255 * IMAGES).astype(np.uint8)
    of_bytes, of_shares = vae().fit(pixels), vae().fit(pixels / 255)
    assert of_bytes.score(pixels) == pytest.approx(of_shares.score(pixels / 255), 1e-4)
    assert_close(of_bytes.sample(5), 255 * of_shares.sample(5), 1e-3)


def test_the_gaussian_elbo_is_just_under_the_true_density_in_the_users_units():
    random, loadings = np.random.default_rng(0), np.array([2, -1, 1, 3.0])
    units = np.array([1e-3, 1, 10, 1e5])
    X = random.normal(size=(3000, 1)) * loadings + random.normal(size=(3000, 4))
    density = stats.multivariate_normal(cov=np.outer(loadings, loadings) + np.eye(4)).logpdf(X)
    model = vae(40, learning_rate="cosine").fit((X + 9) * units)
    assert model.likelihood_ == "gaussian"
    assert -0.05 < density.mean() - np.log(units).sum() - model.score((X + 9) * units) < 0.15
    assert_close(model.sample(2000).mean(axis=0) / units, [9] * 4, 0.05)


def test_a_table_that_happens_to_lie_in_the_bernoulli_range_is_gaussian():
    X = np.random.default_rng(0).normal(size=(1000, 1)) * [1e-4, 2e-4, -1e-4] + 0.01
    model = vae(20).fit(X)
    assert (model.inverse_transform(model.transform(X)) - X).std() < 0.2 * X.std()
    assert vae(1).fit(np.c_[X, np.arange(1000) % 256]).likelihood_ == "gaussian"


def test_a_constant_column_is_drawn_exactly():
    X = np.c_[np.random.default_rng(0).normal(size=(200, 3)), np.full(200, 2024)]
    assert_array_equal(vae().fit(X).sample(9)[:, 3], 2024)


def test_values_outside_the_bernoulli_range_have_codes_but_no_likelihood():
    model = vae().fit(IMAGES * (1 + 1e-15))
    assert model.transform(1.1 * IMAGES).shape == (len(IMAGES), 3)
    for refuse in (model.score, model.partial_fit, vae(likelihood="bernoulli").fit):
        with pytest.raises(ValueError, match=r"from 0 to 1, but it runs from 0 to 1\.1"):
            refuse(1.1 * IMAGES)


def test_partial_fits_continue_exactly():
    streamed = vae().partial_fit(IMAGES).partial_fit(IMAGES)
    assert_array_equal(streamed.transform(IMAGES), vae(2).fit(IMAGES).transform(IMAGES))


def test_training_goes_on_only_with_the_fitted_likelihood():
    model = vae().partial_fit(IMAGES)
    assert len(model.set_params(likelihood="bernoulli").partial_fit(IMAGES).loss_curve_) == 2
    with pytest.raises(ValueError, match="likelihood has changed from 'bernoulli' to 'gaussian'"):
        model.set_params(likelihood="gaussian").partial_fit(IMAGES)


def test_rows_and_codes_of_another_shape_are_refused():
    model = vae(1).fit(IMAGES)
    with pytest.raises(ValueError, match=r"\(64,\), but the net was fitted to \(8, 8\)"):
        model.transform(DIGITS.data)
    with pytest.raises(ValueError, match="2 columns, but latent_dim is 3"):
        model.inverse_transform(np.ones((1, 2)))


def test_a_conditional_vae_draws_the_class_that_is_asked_for():
    names = np.array(list("abcdefghij"))[DIGITS.target]
    model = vae(30, nn.ConditionalVAE, early_stopping=True).fit(IMAGES, names)
    judge = th.MLPClassifier(max_iter=20, tol=None, random_state=0).fit(DIGITS.data / 16, names)
    assert judge.score(model.sample(names).reshape(-1, 64), names) > 0.85
    assert model.score(IMAGES, names) > model.score(IMAGES, np.roll(names, 1)) + 3
    assert model.inverse_transform(model.transform(IMAGES, names), names).shape == IMAGES.shape
    assert model.sample("c").shape == (1, 8, 8)
    with pytest.raises(ValueError, match="the class 'z'"):
        model.sample(["z"])
