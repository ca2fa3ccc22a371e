"""Converts many nets in worker processes, each of which imports its frameworks once.

The standard pools lose or fail every task when the system kills one worker for lack of memory. Here that
costs one net. Pebble survives it too, but has no way for a worker to send its progress and its warnings.
"""

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager, suppress
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any, cast

from tqdm import tqdm

from netconv.cli import process, terminal
from netconv.cli.task import Outcome, Task, run_task
from netconv.output.staging import clear_abandoned
from netconv.support import cores, frameworks

_SECONDS_TO_CLEAN_UP = 3


def run_in_workers(
    tasks: list[Task], jobs: int, on_stage: Callable[[Task, str], None]
) -> Generator[Outcome, None, None]:
    """Gives the outcomes as they come."""
    jobs = min(jobs, len(tasks))
    waiting = deque(tasks)
    workers: dict[Connection, _Worker] = {}
    try:
        while waiting or workers:
            while waiting and len(workers) < jobs:
                worker = _Worker(jobs)
                workers[worker.connection] = worker
                worker.start(waiting.popleft())
            for connection in cast(list[Connection], wait(workers)):
                worker = workers[connection]
                kind, content = worker.receive()
                if kind == "stage":
                    on_stage(worker.task, content)
                elif kind == "warning":
                    terminal.warning(content)
                else:
                    yield content
                    if waiting and kind == "outcome":
                        worker.start(waiting.popleft())
                    else:
                        workers.pop(connection).stop()
    finally:
        for worker in workers.values():
            worker.process.terminate()
        for worker in workers.values():
            worker.stop()


class _Worker:
    def __init__(self, jobs: int) -> None:
        context = multiprocessing.get_context("spawn")  # Neither TensorFlow nor Core ML survives a fork.
        self.connection, theirs = context.Pipe()
        self.process = context.Process(
            target=_serve, args=(theirs, jobs, frameworks.HIDDEN_FROM_COREMLTOOLS, frameworks.is_debugging())
        )
        with _holding_back_ctrl_c():
            self.process.start()
        theirs.close()

    def start(self, task: Task) -> None:
        self.task = task
        with suppress(OSError):  # If the worker is dead, `receive` will say so.
            self.connection.send(task)

    def receive(self) -> tuple[str, Any]:
        try:
            return cast(tuple[str, Any], self.connection.recv())
        except (EOFError, OSError):
            self.process.join()
            code = self.process.exitcode or 0
            cause = f"was killed ({signal.strsignal(-code)})" if code < 0 else f"ended with code {code}"
            error = f"{self.task.source}: the process that converted it {cause}; is there enough memory?"
            return "last outcome", Outcome(self.task, error=error, exit_code=1)

    def stop(self) -> None:
        self.connection.close()
        self.process.join(_SECONDS_TO_CLEAN_UP)
        self.process.kill()
        self.process.join()
        clear_abandoned(Path(os.path.realpath(self.task.output)).parent)


@contextmanager
def _holding_back_ctrl_c() -> Iterator[None]:
    """Blocks Ctrl-C. A new worker inherits the block, and so prints no traceback while it starts."""
    if sys.platform == "win32":
        yield
        return
    resource_tracker.ensure_running()  # Its first start would lift the block.
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])


def _serve(connection: Connection, jobs: int, hidden: list[str], debug: bool) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides what Ctrl-C means.
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    cores.share_among(jobs)
    frameworks.HIDDEN_FROM_COREMLTOOLS += hidden
    if debug:
        process.enable_debugging()
    # Its default lock is a semaphore, which a worker that dies of a signal would leak, with a warning.
    tqdm.set_lock(threading.RLock())
    stages = [""]

    def send_stage(stage: str, fraction: float) -> None:
        if stage != stages[0]:
            stages[0] = stage
            connection.send(("stage", stage))

    with process.own_process(), process.listening(send_stage), suppress(EOFError, OSError):
        while True:
            outcome = run_task(connection.recv(), lambda message: connection.send(("warning", message)))
            gc.collect()
            connection.send(("outcome", outcome))


def _stop_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)
