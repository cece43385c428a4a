"""Which jobs an analysis has, and what each waits for."""

from dataclasses import dataclass, field

from eightstep.tasks import TASKS
from eightstep.tasks.task import COMPARED

type JobName = tuple[str, str]
"""A task, and the name of one of its jobs."""

CALIBRATION_BATCH = 25
IMPUTATION_BATCH = 10
_STAND_INS = {task.stands_for: task.name for task in TASKS.values() if task.stands_for}


def calibration_batches(simulations: int) -> int:
    """Each is whole, so that asking for more simulations keeps those that were made."""
    return -(-simulations // CALIBRATION_BATCH)


def imputation_batches(imputations: int) -> int:
    """Each is a job, so that they spread over cores, and a kill loses only those in hand."""
    return max(1, imputations // IMPUTATION_BATCH)


def imputations_in(batch: int, imputations: int) -> range:
    count = imputation_batches(imputations)
    return range(batch * imputations // count, (batch + 1) * imputations // count)


def model_of(name: str) -> str:
    return name.partition("/")[0]


def is_needed_by(name: str, job: JobName) -> bool:
    """A batch needs only the same batch of another task."""
    return job[1] == name or "/" not in name or "/" not in job[1]


@dataclass(frozen=True)
class Outline:
    programs: dict[str, str]
    """By model, in the config's order."""
    batches: int
    predicted: list[str]
    refitted: list[str]
    asked_again: list[str]
    imputed: list[str] = field(default_factory=list)
    incomplete: list[str] = field(default_factory=list)
    imputation_batches: int = 0

    @property
    def models(self) -> list[str]:
        return list(self.programs)

    def user_of(self, program: str) -> str:
        return next(model for model, own in self.programs.items() if own == program)

    def names(self, task: str) -> list[str]:
        """Of its jobs."""
        own = TASKS[task]
        if own.each in ("", "{program}"):
            return list(dict.fromkeys(self.programs.values())) if own.each else [""]
        models = getattr(self, own.only or "models")
        count = self.imputation_batches if own.only == "imputed" else self.batches
        batches = range(count if "{batch}" in own.each else 1)
        return [own.each.format(model=model, batch=batch) for model in models for batch in batches]

    def jobs_for(self, need: str, model: str) -> list[JobName]:
        """Those that give one model, or with none every model, what it needs."""
        task = need.removeprefix(COMPARED)
        if not TASKS[task].each:
            return [(task, "")]
        if not model:
            return [job for each in self.models for job in self.jobs_for(need, each)]
        if TASKS[task].each == "{program}":
            return [(task, self.programs[model])]
        if need != task and model in self.names(_STAND_INS[task]):
            task = _STAND_INS[task]
        return [(task, name) for name in self.names(task) if model_of(name) == model]

    def needed(self, task: str, name: str) -> list[JobName]:
        jobs = (job for need in TASKS[task].needs for job in self.jobs_for(need, model_of(name)))
        return list(dict.fromkeys(job for job in jobs if is_needed_by(name, job)))
