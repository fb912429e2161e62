"""Let one request at a time use the history."""

import threading


class HistoryLock:
    """A lock that tells its holder whether another request waits for it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._waiting_threads: set[int] = set()

    def __enter__(self) -> None:
        self._waiting_threads.add(threading.get_ident())
        self._lock.acquire()
        self._waiting_threads.remove(threading.get_ident())

    def __exit__(self, *_: object) -> None:
        self._lock.release()

    @property
    def is_wanted(self) -> bool:
        return bool(self._waiting_threads)
