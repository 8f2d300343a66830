"""How many threads the kernels use, and a report of how they were built."""

import os

import joblib
import threadpoolctl

from thetahat import _native
from thetahat._loader import MODULE_PREFIX

VERSION = "0.1.0"


class _ThreadController(threadpoolctl.LibController):
    user_api = internal_api = "thetahat"
    filename_prefixes = (MODULE_PREFIX,)

    def get_num_threads(self) -> int:
        return _native.thread_count()

    def set_num_threads(self, num_threads: int) -> None:
        _native.set_thread_count(num_threads)

    def get_version(self) -> str:
        return VERSION


def configure_threads() -> None:
    """Follow `OMP_NUM_THREADS`, else the CPUs that this process may use, and then threadpoolctl."""
    requested = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    _native.set_thread_count((requested.isdecimal() and int(requested)) or joblib.cpu_count())
    threadpoolctl.register(_ThreadController)


def show_config() -> None:
    """Print the version, the instruction set in use, the Eigen version and the thread count."""
    print(f"thetahat {VERSION}")
    print(f"instruction set: {_native.instruction_set}")
    print(f"Eigen: {_native.eigen_version}")
    print(f"threads: {_native.thread_count()}")
