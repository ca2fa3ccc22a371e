"""How many cores this process may use, and work that is shared among them."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController, threadpool_limits

Item = TypeVar("Item")
Result = TypeVar("Result")

_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "TF_NUM_INTRAOP_THREADS",
)
_workers = 1  # So many processes share the machine.


def cores() -> int:
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max((allowed or 1) // _workers, 1)


def share_among(workers: int) -> None:
    """Keeps this process to its share of the cores, since more threads than cores slow each other down."""
    global _workers
    _workers = workers
    if workers > 1:
        threadpool_limits(cores())  # This limits the loaded libraries. The others read the variables.
        os.environ.update(dict.fromkeys(_THREAD_VARIABLES, str(cores())))


@cache
def _blas() -> ThreadpoolController:
    """Finds NumPy's BLAS only once, since that takes longer than much of the work that is shared."""
    return ThreadpoolController().select(user_api="blas")


def in_parallel(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Maps the items in threads. Each matrix product gets one thread, so no result depends on the cores."""
    with _blas().limit(limits=1), ThreadPoolExecutor(cores()) as pool:
        context = copy_context()  # Each thread must report its progress to the same listener.
        return list(pool.map(lambda item: context.copy().run(function, item), items))
