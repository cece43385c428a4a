"""The two kinds of candidate."""

from eightstep.model.regression import Regression
from eightstep.model.user_program import UserProgram

type Model = Regression | UserProgram
