"""The training parameters that every net takes, declared once."""

from dataclasses import KW_ONLY, dataclass
from typing import Any


# scikit-learn reads the parameters from the signature of the __init__ that this generates.
@dataclass(repr=False, eq=False)
class TrainingOptions:
    """The training parameters of all nets.

    Parameters
    ----------
    solver : "adam" or "sgd", default="adam"
    alpha : float, default=1e-4
    l1_ratio : float, default=0.0
        A batch's loss gains ``alpha (l1_ratio ‖W‖₁ + (1 − l1_ratio) ‖W‖² / 2) / batch_size``, for
        the weights on the net's internal scale.
    batch_size : int or "auto", default="auto"
        "auto" is the number of rows over 250, but from 32 to 200.
    learning_rate : "constant", "adaptive" or "cosine", default="constant"
        "adaptive" divides the rate by 5 at each plateau. "cosine" takes it to zero at `max_iter`.
    learning_rate_init : float, default=1e-3
    max_iter : int, default=200
        The most epochs. With ``tol=None`` and no early stopping, exactly this many.
    tol : float or None, default=1e-4
    n_iter_no_change : int, default=10
        A plateau is this many epochs in a row that lower the loss by less than `tol`. With a
        `tol`, a fit ends on a mean of its last epochs' weights if that has the lower loss.
    early_stopping : bool, default=False
        Watch the validation loss in place of the training loss, and keep the best weights.
    validation_fraction : float, default=0.1
        The share of rows held out for that, unless `fit` is given `X_val`.
    clip_norm : float, optional
        Shorten a batch's gradient to this length.
    momentum : float, default=0.9
    nesterovs_momentum : bool, default=True
        For "sgd".
    beta_1, beta_2, epsilon : float, default=0.9, 0.999, 1e-8
        For "adam".
    shuffle : bool, default=True
    warm_start : bool, default=False
        Go on from the last fit, with its scaling.
    random_state : int or RandomState, optional
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    loss_curve_, validation_loss_curve_, validation_scores_ : lists, the last two or None
        One entry for each epoch. Losses are on the net's internal scale.
    loss_, best_loss_, best_validation_score_ : float
    n_iter_, t_ : int
        The epochs of the last call, and the rows seen in all.
    """

    _: KW_ONLY
    solver: str = "adam"
    alpha: float = 1e-4
    l1_ratio: float = 0.0
    batch_size: int | str = "auto"
    learning_rate: str = "constant"
    learning_rate_init: float = 1e-3
    max_iter: int = 200
    tol: float | None = 1e-4
    n_iter_no_change: int = 10
    early_stopping: bool = False
    validation_fraction: float = 0.1
    clip_norm: float | None = None
    momentum: float = 0.9
    nesterovs_momentum: bool = True
    beta_1: float = 0.9
    beta_2: float = 0.999
    epsilon: float = 1e-8
    shuffle: bool = True
    warm_start: bool = False
    random_state: Any = None
    verbose: bool = False
