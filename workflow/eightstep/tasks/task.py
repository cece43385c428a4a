"""What is declared of a task. Its rule, fingerprint, permissions and resources all follow from this."""

from dataclasses import dataclass
from typing import Literal

from eightstep.tasks.resources import LIGHT, Work

MODEL = "{model}"
COMPARED = "compared "
"""Before a fact or a task: that of the model as it is set beside the others, on the rows that all share."""


def compared(*names: str) -> tuple[str, ...]:
    return tuple(COMPARED + name for name in names)


def of_model(*files: str) -> tuple[str, ...]:
    return tuple(f"models/{MODEL}/{file}" for file in files)


def pictures(folder: str, *names: str) -> tuple[str, ...]:
    return tuple(f"figures/{folder}/{name}.png" for name in names)


@dataclass(frozen=True)
class Task:
    name: str
    """Of its rule, and of its function in `module`, under steps/."""
    module: str
    summary: str
    each: str = MODEL
    """How its jobs are named: {model}, {model}/{batch} or {program}. Without a name, one job serves all models."""
    only: Literal["", "predicted", "refitted", "asked_again", "imputed", "incomplete"] = ""
    """The models that have a job, if not all."""

    reads: tuple[str, ...] = ()
    """Facts, which `prepare` makes from the table and the config."""
    needs: tuple[str, ...] = ()
    """Earlier tasks, whose results it may load."""
    after: tuple[str, ...] = ()
    """Tasks that it only waits for."""
    stands_for: str = ""
    """The task whose result it gives for the compared model."""
    chosen_by: str = ""
    """The checkpoint that says which of its jobs are needed."""

    shows: tuple[str, ...] = ()
    """The files that it always writes, under the results folder, and that Snakemake's own report includes."""
    writes: tuple[str, ...] = ()
    """The others that it always writes."""
    may_write: tuple[str, ...] = ()
    """Figures, and whatever else only some analyses have."""
    category: str = ""
    """Of `shows`, in that report."""
    has_findings: bool = False

    work: Work = LIGHT
    group: str | None = None
    """On a cluster, one model's tasks of the same group make one job."""
    is_local: bool = False
    """It stays on the submitting machine."""
    priority: int = 0
    retries: int | None = None
    on_demand: bool = False
    """Only a target of its own asks for it."""
    milestone: str = ""
    """Said when a job is done, with {} for its name."""

    @property
    def files(self) -> tuple[str, ...]:
        return *self.shows, *self.writes, *self.may_write

    @property
    def draws(self) -> bool:
        return any(file.endswith(".png") for file in self.may_write)
