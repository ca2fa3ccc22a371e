"""Runs two pieces of NumPy work side by side.

By itself NumPy uses several cores only for matrix products, which are half the work of a small net.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from threadpoolctl import ThreadpoolController

T = TypeVar("T")


def side_by_side(first: Callable[[], T], second: Callable[[], T]) -> tuple[T, T]:
    """Each gets half of the threads for matrix products, which would otherwise fight for the cores."""
    blas = ThreadpoolController().select(user_api="blas")
    threads = max((library["num_threads"] for library in blas.info()), default=1)
    with blas.limit(limits=max(threads // 2, 1)), ThreadPoolExecutor(1) as helper:
        pending = helper.submit(second)
        return first(), pending.result()
