"""The threads, memory and time that a job asks for, from the size of its model and the kind of its work."""

from collections.abc import Callable
from dataclasses import dataclass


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
    def per_gradient(self) -> int:
        return self.sampled_rows * (self.columns + 20) + 20 * self.stored_values

    def for_chains(self, chains: int) -> int:
        """Quick chains are not worth a thread each."""
        return chains if self.per_gradient > 3000 else 1


def _for_blocks(rows: int) -> int:
    return min(8, 1 + rows // 2500)


@dataclass(frozen=True)
class Work:
    threads: Callable[[Size], int] = lambda size: 1
    fits: int = 0
    """About how often it may run the sampler."""
    in_blocks: bool = False
    """Whether it goes through rows × draws."""
    whole_arrays: int = 0
    """How many arrays of rows × draws it holds at once."""
    chains_per_table: int = 0
    """If fits run side by side, each with its own rows."""
    least_megabytes: int = 400

    def megabytes(self, size: Size, attempt: int) -> int:
        threads = self.threads(size)
        tables = max(1, threads // self.chains_per_table) if self.chains_per_table else 1
        table = 8 * tables * (size.rows + size.new_rows) * (6 * size.columns + 20)
        draws = 8 * 5 * size.stored_values * size.draws * max(size.chains, threads)
        whole = 8 * self.whole_arrays * size.rows * size.draws * size.chains
        stan = 60 * size.sampled_rows * size.columns * (1 + threads) * bool(self.fits)
        return int(self.least_megabytes + 30 * threads + (table + draws + whole + stan) / 1e6) * 2 ** (attempt - 1)

    def minutes(self, size: Size, attempt: int) -> int:
        per_draw = size.per_gradient * 2e-7 * self.fits + (size.rows + size.new_rows) * 1e-7 * self.in_blocks
        return int(5 + per_draw * size.chains * size.draws / 60) * 3 ** (attempt - 1)


LIGHT = Work()
COMPILING = Work(least_megabytes=3000)
FITTING = Work(lambda size: size.for_chains(size.chains), fits=1)
IMPUTING = Work(fits=5)
POOLING = Work(fits=5)
REFITTING = Work(FITTING.threads, fits=5)
RECOVERING = Work(lambda size: size.for_chains(2), fits=1)
CALIBRATING = Work(fits=10)
FOLDING = Work(lambda size: size.for_chains(10), fits=10, chains_per_table=2)
SCORING = Work(lambda size: max(FITTING.threads(size), _for_blocks(size.rows)), fits=10, in_blocks=True)
REPLICATING = Work(lambda size: _for_blocks(size.rows), in_blocks=True)
AVERAGING = Work(lambda size: 4 if size.curved and size.rows > 1000 else 1, in_blocks=True)
PREDICTING = Work(lambda size: _for_blocks(size.new_rows), in_blocks=True)
EXPORTING = Work(REPLICATING.threads, in_blocks=True, whole_arrays=6)  # The file too is made in memory.
