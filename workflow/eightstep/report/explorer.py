"""The draws that the report's explorer shows, as 16-bit steps between each parameter's extremes."""

import base64
from typing import Any

import numpy as np

from eightstep.arrays import Array
from eightstep.report.results import Results

MOST_DRAWS = 8000
"""Per parameter. The first are kept, since thinning would hide autocorrelation."""


def _packed(values: Array) -> dict[str, Any]:
    low, step = values.min(), np.ptp(values) / 65535
    levels = np.round((values - low) / (step or 1)).astype("<u2")
    return {"low": float(low), "step": float(step), "levels": base64.b64encode(levels.tobytes()).decode()}


def explorer_data(results: Results) -> list[dict[str, Any]]:
    models = []
    for own in results.models.values():
        kept = slice(MOST_DRAWS // own.settings.chains)
        parameters = [{"name": name, **_packed(values[:, kept])} for name, values in own.traces.items()]
        divergent = np.flatnonzero(own.diverging[:, kept]).tolist()
        if parameters:
            models.append(
                {
                    "name": own.name,
                    "colour": own.colour,
                    "chains": own.settings.chains,
                    "parameters": parameters,
                    "divergent": divergent,
                }
            )
    return models
