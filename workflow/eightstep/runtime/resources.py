"""The threads, memory and time that a job asks for, from the size of its model."""

from dataclasses import dataclass

_SAMPLING = {"fit_model", "recover_parameters", "cross_validate", "refit_alternatives"}
_ROW_BLOCKS = {"score_rows", "check_predictions", "summarise_posterior", "predict_rows", "export_draws"}
_ALIKE = {"fit_shared": "fit_model", "score_shared": "score_rows", "answer_shared": "summarise_posterior"}
"""The same work, on the rows that all candidates share."""
_FITS = {"score_rows": 10, "cross_validate": 10, "refit_alternatives": 5, "simulate_ranks": 10}
_CALIBRATION_BATCH = 25


def calibration_batches(simulations: int) -> list[int]:
    """The number of simulations in each job."""
    whole, rest = divmod(simulations, _CALIBRATION_BATCH)
    return [_CALIBRATION_BATCH] * whole + [rest] * bool(rest)


@dataclass(frozen=True)
class Size:
    rows: int = 0
    columns: int = 0
    sampled_rows: int = 0
    """The rows that reach Stan."""
    stored_values: int = 0
    """What one draw holds."""
    new_rows: int = 0
    chains: int = 4
    draws: int = 1000
    curved: bool = False

    @property
    def _work_per_gradient(self) -> int:
        return self.sampled_rows * (self.columns + 20) + 20 * self.stored_values

    def threads(self, task: str) -> int:
        task = _ALIKE.get(task, task)
        slow_sampler = self._work_per_gradient > 3000
        if task in _SAMPLING:
            return {"recover_parameters": 2, "cross_validate": 10}.get(task, self.chains) if slow_sampler else 1
        if task == "summarise_posterior":
            return 4 if self.curved and self.rows > 1000 else 1
        rows = self.new_rows if task == "predict_rows" else self.rows
        refits = self.chains if task == "score_rows" and slow_sampler else 1
        return max(refits, min(8, 1 + rows // 2500)) if task in _ROW_BLOCKS else 1

    def megabytes(self, task: str, attempt: int) -> int:
        task = _ALIKE.get(task, task)
        table = 8 * (self.rows + self.new_rows) * (6 * self.columns + 20)
        draws = 8 * 5 * self.stored_values * self.draws * max(self.chains, self.threads(task))
        if task == "export_draws":  # Two arrays of rows × draws, and the file, which is made in memory.
            draws += 8 * 6 * self.rows * self.draws * self.chains
        if task == "cross_validate":  # Folds of two chains run side by side.
            table *= max(1, self.threads(task) // 2)
        stan = 60 * self.sampled_rows * self.columns * (1 + self.threads(task)) * (task in _SAMPLING or task in _FITS)
        return int(400 + 30 * self.threads(task) + (table + draws + stan) / 1e6) * 2 ** (attempt - 1)

    def minutes(self, task: str, attempt: int) -> int:
        task = _ALIKE.get(task, task)
        sampling = self._work_per_gradient * self.chains * self.draws * 2e-7 * _FITS.get(task, int(task in _SAMPLING))
        blocks = (self.rows + self.new_rows) * self.chains * self.draws * 1e-7 * (task in _ROW_BLOCKS)
        return int(5 + (sampling + blocks) / 60) * 3 ** (attempt - 1)
