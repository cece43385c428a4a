"""Everything that the report is made from."""

from dataclasses import dataclass

import pandas as pd

from eightstep.answers.effects import Effect
from eightstep.answers.horizon import Horizon
from eightstep.answers.synthesis import Synthesis
from eightstep.answers.trajectories import Trajectories
from eightstep.arrays import Array
from eightstep.checks.binary import Classification
from eightstep.checks.findings import Finding
from eightstep.checks.outcome_levels import LevelFit
from eightstep.config import Config
from eightstep.data.lineage import Lineage
from eightstep.data.rows import Selection
from eightstep.engine.convergence import Convergence
from eightstep.engine.nuts import Settings
from eightstep.figures.canvas import Picture
from eightstep.imputation.complete import CompleteAnswers
from eightstep.imputation.gaps import Gaps
from eightstep.model.model import Model
from eightstep.units import Units
from eightstep.validation.comparison import Accuracy, Comparison

STEPS = {
    1: "Question and data",
    2: "Likelihood and priors",
    3: "Prior check",
    4: "Fit",
    5: "Diagnostics",
    6: "Posterior",
    7: "Predictive check",
    8: "Comparison",
}


@dataclass(frozen=True)
class ModelResults:
    name: str
    colour: str
    model: Model
    lineage: Lineage
    equations: list[str]
    priors: pd.DataFrame
    unbounded: dict[str, list[str]]
    prior_sets: pd.DataFrame
    settings: Settings
    convergence: Convergence
    traces: dict[str, Array]
    diverging: Array
    summary: pd.DataFrame
    effects: list[Effect]
    compared_effects: list[Effect]
    """On the rows that all candidates share, and to the questions that all are asked."""
    silences: dict[tuple[bool, str], str]
    rows: int
    sensitivity: pd.DataFrame
    coverage: float | None
    half_width: float | None
    accuracy: Accuracy | None
    classification: Classification | None
    findings: list[Finding]
    horizon: Horizon | None
    levels: LevelFit | None
    synthesis: Synthesis | None
    trajectories: Trajectories | None
    gaps: Gaps | None
    complete: CompleteAnswers | None

    @property
    def failed(self) -> bool:
        return self.convergence.status == "fail"

    @property
    def warnings(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.status != "pass"]


@dataclass(frozen=True)
class Results:
    config: Config
    """With whatever names a patient or other group hidden."""
    written: Config
    """The same, without what its outcome and study only imply."""
    checksum: str
    selection: Selection
    """The primary model's."""
    shared_rows: int
    columns: pd.DataFrame
    counts: pd.DataFrame
    people: int | None
    frequency: tuple[str, int, int] | None
    findings: list[Finding]
    models: dict[str, ModelResults]
    comparison: Comparison
    pictures: list[Picture]
    versions: dict[str, str]

    @property
    def primary(self) -> ModelResults:
        return self.models[self.config.primary_model]

    @property
    def refitted(self) -> list[str]:
        """The models that have more rows of their own than the candidates share."""
        return [name for name, own in self.models.items() if own.rows > self.shared_rows]

    @property
    def units(self) -> Units:
        return Units(self.config.data.units)

    @property
    def all_findings(self) -> list[tuple[str | None, Finding]]:
        own = [(name, finding) for name, model in self.models.items() for finding in model.findings]
        return sorted([*((None, finding) for finding in self.findings), *own], key=lambda entry: entry[1].step)
