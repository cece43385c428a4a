"""Every config in the manual of version 0.1.0 still gives its parameters."""

import json
import shutil

import numpy as np
import pytest

from harness import DATA, ROOT, Analysis, reference

RELEASE = reference("release")
pytestmark = pytest.mark.slow


@pytest.mark.parametrize("name", RELEASE)
def test_within_monte_carlo_error(tmp_path, name):
    config = json.loads(RELEASE[name]["config"])
    for file in (DATA / config["data"]["path"], ROOT / "config/examples/height.stan"):
        shutil.copy(file, tmp_path)
    analysis = Analysis(tmp_path, None, **config)
    for model, parameters in RELEASE[name]["mean mcse sd"].items():
        found, (mean, mcse, sd) = (
            analysis.summary(model),
            np.array([own.split() for own in parameters.values()], float).T,
        )
        assert list(found.index) == list(parameters)
        error = np.hypot(found["mcse_mean"], mcse)
        # A spline's default prior is not that of 0.1.0, as the changelog says. Long runs put the gap at 0.05 sds.
        gap = 0.05 * sd * any("cr(" in name for name in parameters)
        assert (np.abs(found["mean"] - mean) < 5 * error + gap).all(), model
        assert (np.abs(found["sd"] - sd) < 7 * error).all(), model
