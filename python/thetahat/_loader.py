"""Imports the one kernel module that was built for this CPU."""

import os
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

LEVELS = ("baseline", "x86-64-v3", "x86-64-v4")
MODULE_PREFIX = "_thetahat_"


def load_kernels() -> ModuleType:
    """The best module that this CPU runs, and no better than `THETAHAT_ISA` if that is set."""
    ceiling = os.environ.get("THETAHAT_ISA") or LEVELS[-1]
    if ceiling not in LEVELS:
        raise ImportError(f"THETAHAT_ISA is {ceiling!r}, but must be one of {', '.join(LEVELS)}.")
    highest = min(import_module("thetahat._cpu").level, LEVELS.index(ceiling))
    for level in reversed(LEVELS[: highest + 1]):
        name = f"thetahat.{MODULE_PREFIX}{level.replace('-', '_')}"
        if find_spec(name):
            return import_module(name)
    raise ImportError(f"thetahat has no kernels for {LEVELS[highest]} or below. Install it again.")
