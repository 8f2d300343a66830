"""The choice of instruction set and of threads."""

import os
import re
from importlib.util import find_spec

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import thetahat as th
from tests.support import run_python
from thetahat import _loader, _native

SHOW_CONFIG = "import thetahat; thetahat.show_config()"


def test_show_config_names_the_build_and_the_threads(capsys):
    with threadpool_limits(3):
        th.show_config()
    levels = "|".join(_loader.LEVELS)
    pattern = (
        rf"thetahat {th.__version__}\ninstruction set: ({levels})\n"
        r"Eigen: [\d.]+(-dev)?\nthreads: 3\n"
    )
    assert re.fullmatch(pattern, capsys.readouterr().out)


def test_threadpoolctl_sees_limits_and_restores_the_threads():
    before = _native.thread_count()
    with threadpool_limits(before + 1):
        (entry,) = (each for each in threadpool_info() if each["user_api"] == "thetahat")
        assert entry["num_threads"] == _native.thread_count() == before + 1
    assert _native.thread_count() == before


def test_threads_follow_omp_num_threads():
    assert "threads: 5\n" in run_python("-c", SHOW_CONFIG, OMP_NUM_THREADS="5").stdout


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="This system has no affinity")
def test_threads_follow_cpu_affinity():
    pin = "import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]);"
    assert "threads: 1\n" in run_python("-c", pin + SHOW_CONFIG, OMP_NUM_THREADS="").stdout


@pytest.mark.skipif(not find_spec("thetahat._thetahat_baseline"), reason="Built without baseline")
def test_the_instruction_set_can_be_lowered():
    shown = run_python("-c", SHOW_CONFIG, THETAHAT_ISA="baseline").stdout
    assert "instruction set: baseline\n" in shown


def test_an_unknown_instruction_set_is_refused(monkeypatch):
    monkeypatch.setenv("THETAHAT_ISA", "avx")
    with pytest.raises(ImportError, match="THETAHAT_ISA is 'avx', but must be one of baseline"):
        _loader.load_kernels()


def test_importing_and_fitting_change_no_global_state():
    script = """
import os, signal, sys, warnings
import numpy as np, scipy.stats, sklearn.metrics, sklearn.model_selection

def state():
    subnormal = sys.float_info.min / 4
    return (dict(os.environ), list(warnings.filters), np.geterr(), np.get_printoptions(),
            np.random.get_state()[1].tolist(), signal.getsignal(signal.SIGINT), subnormal.hex())

before = state()
import thetahat
thetahat.RidgeCV().fit(np.eye(200), np.arange(200))
assert state() == before
assert not {"matplotlib", "dask", "onnx"} & set(sys.modules)
"""
    result = run_python("-c", script)
    assert result.returncode == 0, result.stderr
