"""Type aliases."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.int64]
Rows: TypeAlias = range | Integers

# What users pass: arrays, lists, sparse matrices and data frames.
Data: TypeAlias = Any
