import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # as the command sets it, before numpy loads
os.environ["SPECTRAL_DEBUG"] = "1"  # an unexpected exception fails its test with a traceback
os.environ["COLUMNS"] = "80"

import pytest
from hypothesis import HealthCheck, settings

from spectral_cli.resources import Budget, budget

settings.register_profile(
    "quick", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    vars(budget).update(vars(Budget()))
