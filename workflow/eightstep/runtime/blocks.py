"""Work on rows × draws in blocks that fit the processor's cache, with results that do not depend on the threads."""

import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import batched

import numpy as np

from eightstep.runtime.progress import each

BLOCK_CELLS = 256_000


def generator(seed: int, purpose: str, number: int = 0) -> np.random.Generator:
    """Each use of random numbers has its own stream, so that none depends on what ran before it."""
    return np.random.default_rng([seed, zlib.crc32(purpose.encode()), number])


def in_blocks[T](work: Callable[[slice], T], length: int, width: int, threads: int = 1) -> list[T]:
    step = max(1, BLOCK_CELLS // width)
    blocks = [slice(start, min(start + step, length)) for start in range(0, length, step)]
    with ThreadPoolExecutor(threads) as pool:
        batches = each(list(batched(blocks, 64, strict=False)), "block")
        return [result for batch in batches for result in pool.map(work, batch)]
