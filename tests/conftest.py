import pytest
from hypothesis import settings

pytest.register_assert_rewrite("tests.support")

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=12)
settings.load_profile("seeded")


def pytest_configure(config):
    config.addinivalue_line(
        "markers", "kernel: checks C++ results, so runs on each instruction set"
    )
