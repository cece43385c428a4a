"""The array type of the numerical code."""

from typing import Any

from numpy.typing import NDArray

type Array = NDArray[Any]

INTERVAL = (0.025, 0.975)
