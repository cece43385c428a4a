"""Positive measurements whose logs are normal."""

from eightstep.model.families.gaussian import Gaussian
from eightstep.model.family import AMOUNT


class Lognormal(Gaussian):
    name = "lognormal"
    program = "gaussian"
    logs_outcome = True
    support = AMOUNT
    time_scale = "time_ratio"
    remedies = {"skew": "gamma", "tails": "student_t"}


FAMILY = Lognormal()
