"""Ordered, bounded parallel maps.

`multiprocessing` is not used: it either forks, which is unsafe beside threads and SQLite, or runs
the caller's main script again, which a library must not do. Nor is `concurrent.futures`, whose
import takes longer than most searches.
"""

import os
import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable
from typing import TypeVar

from opencode_introspect.support import memory

Job = TypeVar("Job")
Result = TypeVar("Result")

# More workers would only wait for the one thread that writes.
_MOST_WORKERS = 6


def cores() -> int:
    if memory.is_short():
        return 1
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(usable or 1, _MOST_WORKERS)


def batched(
    jobs: Iterable[Job], size_of: Callable[[Job], int], full: int
) -> Generator[list[Job], None, None]:
    """The jobs in order, in lists that each end as soon as their sizes come to `full`."""
    batch, size = [], 0
    for job in jobs:
        batch.append(job)
        size += size_of(job)
        if size >= full:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def in_threads(
    work: Callable[[Job], Result], jobs: Iterable[Job], ahead: int = 3
) -> Generator[Result, None, None]:
    """Map work that releases the GIL, with at most `ahead` jobs waiting for each core."""
    from queue import SimpleQueue
    from threading import Thread

    waiting: SimpleQueue[tuple[Job, SimpleQueue[Result | BaseException]] | None] = SimpleQueue()
    running: deque[SimpleQueue[Result | BaseException]] = deque()
    abandoned = False

    def serve_jobs() -> None:
        for job, outcome in iter(waiting.get, None):
            try:
                if not abandoned:
                    outcome.put(work(job))
            except BaseException as error:
                outcome.put(error)

    def next_result() -> Result:
        if isinstance(outcome := running.popleft().get(), BaseException):
            raise outcome
        return outcome

    threads = [Thread(target=serve_jobs, daemon=True) for _ in range(cores())]
    for thread in threads:
        thread.start()
    try:
        for job in jobs:
            running.append(SimpleQueue())
            waiting.put((job, running[-1]))
            if len(running) > ahead * len(threads):
                yield next_result()
        while running:
            yield next_result()
    finally:
        abandoned = True
        for _ in threads:
            waiting.put(None)
        for thread in threads:
            thread.join()


def in_processes(
    work: Callable[[Job], Result], jobs: Iterable[Job]
) -> Generator[Result, None, None]:
    """Map a module-level function in fresh interpreters, which end when this one does."""
    import pickle
    import subprocess
    import threading

    start = f"import sys; sys.path[:] = sys.argv[1:]; import {__name__} as p; p.serve()"
    workers: dict[int, subprocess.Popen[bytes]] = {}

    def delegate(job: Job) -> Result:
        thread = threading.get_ident()
        try:
            if thread not in workers:
                workers[thread] = subprocess.Popen(
                    [sys.executable, "-I", "-c", start, *map(os.path.abspath, sys.path)],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,
                )
            worker = workers[thread]
            assert worker.stdin and worker.stdout
            pickle.dump((work, job), worker.stdin, pickle.HIGHEST_PROTOCOL)
            worker.stdin.flush()
            result: Result = pickle.load(worker.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            # No worker, or it died. Doing the job here finishes it or shows the real error.
            return work(job)
        return result

    try:
        yield from in_threads(delegate, jobs, ahead=8)
    finally:
        for worker in workers.values():
            worker.kill()
            worker.communicate()


def serve() -> None:
    """A worker's life: do jobs until the pipe closes."""
    import gc
    import pickle

    gc.disable()  # Jobs make no cycles, and collecting takes a fifth of their time.
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        work, job = pickle.load(sys.stdin.buffer)
        pickle.dump(work(job), sys.stdout.buffer, pickle.HIGHEST_PROTOCOL)
        sys.stdout.buffer.flush()
