"""Run a function on many jobs, in threads or in processes, and yield the results in order.

`multiprocessing` is not used. It either forks, which is unsafe with threads and SQLite, or runs
the caller's main script again, which a library must not do.
"""

import os
import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable
from typing import TypeVar

from opencode_introspect.support import memory
from opencode_introspect.support.long_paths import allow_long_paths

Job = TypeVar("Job")
Result = TypeVar("Result")

# Only one thread writes the results, and more workers would just wait for it.
_MAX_WORKERS = 6


def cores() -> int:
    """Return how many threads or processes to use."""
    if memory.is_short():
        return 1
    core_count = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    )
    return min(core_count or 1, _MAX_WORKERS)


def batched(
    jobs: Iterable[Job], size_of: Callable[[Job], int], batch_size: int
) -> Generator[list[Job], None, None]:
    """Group jobs into lists, in order. A list ends when its total size reaches `batch_size`."""
    batch, size = [], 0
    for job in jobs:
        batch.append(job)
        size += size_of(job)
        if size >= batch_size:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def in_threads(
    work: Callable[[Job], Result], jobs: Iterable[Job], ahead: int = 3
) -> Generator[Result, None, None]:
    """Yield `work(job)` for each job, computed in threads. It helps if `work` releases the GIL.

    At most `ahead` jobs for each core are taken early, which bounds memory. `Executor.map` would
    take every job before it yields the first result.
    """
    # Imported late: it takes 5 ms, and most commands start no thread.
    from concurrent.futures import Future, ThreadPoolExecutor

    thread_count = cores()
    executor = ThreadPoolExecutor(max_workers=thread_count)
    pending: deque[Future[Result]] = deque()
    try:
        for job in jobs:
            pending.append(executor.submit(work, job))
            if len(pending) > ahead * thread_count:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        executor.shutdown(cancel_futures=True)


def in_processes(
    work: Callable[[Job], Result], jobs: Iterable[Job]
) -> Generator[Result, None, None]:
    """Yield `work(job)` for each job, computed in new Python processes.

    `work` must be a module-level function, and jobs and results must be picklable. Each thread of
    `in_threads` talks to one worker process. The workers exit when this process does.
    """
    import pickle
    import subprocess
    import threading

    program = f"import sys; sys.path[:] = sys.argv[1:]; import {__name__} as p; p.run_worker()"
    workers: dict[int, subprocess.Popen[bytes]] = {}

    def send_to_worker(job: Job) -> Result:
        thread = threading.get_ident()
        try:
            if thread not in workers:
                workers[thread] = subprocess.Popen(
                    [sys.executable, "-I", "-c", program, *map(os.path.abspath, sys.path)],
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
            # The worker did not start, or it died. Running the job here finishes it, or raises
            # the real error.
            return work(job)
        return result

    try:
        yield from in_threads(send_to_worker, jobs, ahead=8)
    finally:
        for worker in workers.values():
            worker.kill()
            worker.communicate()


def run_worker() -> None:
    """Read jobs from stdin and write their results to stdout, until stdin closes."""
    import gc
    import pickle

    allow_long_paths()
    gc.disable()  # Jobs make no cycles, and collecting takes a fifth of their time.
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        work, job = pickle.load(sys.stdin.buffer)
        pickle.dump(work(job), sys.stdout.buffer, pickle.HIGHEST_PROTOCOL)
        sys.stdout.buffer.flush()
