"""Recipes that add a job's settings (penalties, folds, net sizes) to a data set."""

from dataclasses import replace

import numpy as np
from sklearn.model_selection import check_cv

from bench.datasets import Dataset, Source
from bench.problem import Problem

EPOCHS = 5


def ridge_penalty(dataset: Dataset, *strengths: float) -> Dataset:
    """L2 penalties on the summed loss: ridge's alpha, or logistic regression's 1 / C."""

    def make(source: Source) -> Problem:
        problem = dataset(source)
        return replace(problem, alphas=np.array(strengths) / problem.n_rows)

    return make


def sparse_penalty(
    dataset: Dataset, down_to: float, *, count: int = 100, l1_ratio: float = 1.0
) -> Dataset:
    """A geometric grid that ends at `down_to` times the least penalty that zeroes every weight."""

    def make(source: Source) -> Problem:
        problem = dataset(source)
        gradient = problem.X.T @ (problem.y - problem.y.mean()) / problem.n_rows
        fractions = np.geomspace(down_to, 1, count)[::-1]
        alphas = fractions * np.abs(gradient).max() / l1_ratio
        return replace(problem, alphas=alphas, l1_ratio=l1_ratio)

    return make


def in_folds(dataset: Dataset, count: int = 10) -> Dataset:
    """Spells out the folds that `cv=count` means, for peers that would draw their own."""

    def make(source: Source) -> Problem:
        problem = dataset(source)
        splitter = check_cv(count, problem.y, classifier=problem.is_classification)
        folds = np.empty(problem.n_rows, dtype=np.int32)
        for fold, (_, held_out) in enumerate(splitter.split(problem.X, problem.y)):
            folds[held_out] = fold
        return replace(problem, folds=folds)

    return make


def trained(dataset: Dataset, *widths: int, batch_size: int = 1, epochs: int = EPOCHS) -> Dataset:
    return lambda source: replace(
        dataset(source), widths=np.array(widths), batch_size=batch_size, epochs=epochs
    )


def predicting(dataset: Dataset, n_rows: int) -> Dataset:
    """Asks for predictions on `n_rows` rows, repeating the training rows if need be."""

    def make(source: Source) -> Problem:
        problem = dataset(source)
        rows = np.arange(source.scaled(n_rows) if n_rows > 1 else 1) % problem.n_rows
        return replace(problem, X_test=np.ascontiguousarray(problem.X[rows]))

    return make
