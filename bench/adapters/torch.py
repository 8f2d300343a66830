"""torch in eager mode, with fused Adam and batches cut straight from one tensor."""

from collections.abc import Callable
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from bench.adapters import LEARNING_RATE, Job, Options
from bench.problem import Problem

DISTRIBUTION = "torch"

Loss = Callable[[nn.Module, Tensor, Tensor], Tensor]

torch.set_flush_denormal(True)  # Adam's moments decay into subnormals, which are slow.


class LastState(nn.Module):
    def __init__(self, features: int, units: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(features, units, batch_first=True)

    def forward(self, sequences: Tensor) -> Tensor:
        return self.lstm(sequences)[1][0][0]


class ChannelsLast(nn.Module):
    """Views (n, height, width, channels) as torch's axes, keeping the layout that is fastest."""

    def forward(self, images: Tensor) -> Tensor:
        return images.permute(0, 3, 1, 2)


class Autoencoder(nn.Module):
    def __init__(self, pixels: int, hidden: int, latent: int) -> None:
        super().__init__()
        self.encoder = _dense(pixels, hidden, 2 * latent)
        self.decoder = _dense(latent, hidden, pixels)

    def forward(self, X: Tensor) -> Tensor:
        """The negative ELBO per row."""
        mean, log_variance = self.encoder(X).chunk(2, dim=1)
        logits = self.decoder(mean + torch.randn_like(mean) * torch.exp(log_variance / 2))
        reconstruction = functional.binary_cross_entropy_with_logits(logits, X, reduction="sum")
        divergence = torch.sum(mean**2 + log_variance.exp() - log_variance - 1) / 2
        return (reconstruction + divergence) / len(X)


def _dense(*widths: int) -> nn.Module:
    layers = []
    for inputs, outputs in pairwise(widths):
        layers += [nn.Linear(inputs, outputs), nn.ReLU(inplace=True)]
    return nn.Sequential(*layers[:-1])


def _trainer(build: Callable[[], nn.Module], loss: Loss, problem: Problem) -> Callable:
    X = torch.from_numpy(problem.in_order("C"))
    y = torch.from_numpy(problem.y)
    y = y.long() if problem.is_classification else y[:, None]

    def train() -> nn.Module:
        torch.manual_seed(0)
        net = build()
        optimiser = torch.optim.Adam(net.parameters(), LEARNING_RATE, fused=True)
        for _ in range(problem.epochs):
            for rows in torch.randperm(len(X)).split(problem.batch_size):
                optimiser.zero_grad()
                loss(net, X.index_select(0, rows), y[rows]).backward()
                optimiser.step()
        return net.eval()

    return train


def _predictor(problem: Problem) -> Callable[[nn.Module], object]:
    X, classify = problem.X_test.copy(order="C"), problem.is_classification

    @torch.inference_mode()
    def predict(net: nn.Module) -> object:
        outputs = net(torch.from_numpy(X))
        return (outputs.argmax(dim=1) if classify else outputs).numpy()

    return predict


def _supervised_job(build: Callable[[], nn.Module], problem: Problem) -> Job:
    criterion = functional.cross_entropy if problem.is_classification else functional.mse_loss
    train = _trainer(build, lambda net, X, y: criterion(net(X), y), problem)
    return Job(train, _predictor(problem))


def mlp(problem: Problem, options: Options) -> Job:
    widths = (problem.X.shape[1], *problem.hidden, problem.n_outputs)
    return _supervised_job(lambda: _dense(*widths), problem)


def vgg(problem: Problem, options: Options) -> Job:
    def build() -> nn.Module:
        _, side, _, channels = problem.X.shape
        layers: list[nn.Module] = [ChannelsLast()]
        for filters in problem.hidden:
            layers += [nn.Conv2d(channels, filters, 3, padding=1), nn.ReLU(inplace=True)]
            # ReLU commutes with the pooling, and costs a quarter as much after it.
            layers += [nn.Conv2d(filters, filters, 3, padding=1), nn.MaxPool2d(2), nn.ReLU()]
            side, channels = side // 2, filters
        layers += [nn.Flatten(), nn.Linear(side**2 * channels, problem.n_outputs)]
        return nn.Sequential(*layers).to(memory_format=torch.channels_last)

    return _supervised_job(build, problem)


def lstm(problem: Problem, options: Options) -> Job:
    features, (units,) = problem.X.shape[2], problem.hidden
    return _supervised_job(
        lambda: nn.Sequential(LastState(features, units), nn.Linear(units, 1)), problem
    )


def vae(problem: Problem, options: Options) -> Job:
    widths = (problem.X.shape[1], *problem.hidden)
    train = _trainer(lambda: Autoencoder(*widths), lambda net, X, _: net(X), problem)
    return Job(train, lambda net: -net(torch.from_numpy(problem.X_test)).item())


def mlp_predict(problem: Problem, options: Options) -> Job:
    training = mlp(problem, options)
    net, predict = training.run(), training.answer
    return Job(lambda: predict(net), lambda predictions: predictions)
