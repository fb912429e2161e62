"""Send newer and newer versions of a page while a long task runs, as server-sent events."""

import json
import queue
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress

from starlette.responses import Response, StreamingResponse

from opencode_introspect.web import error_pages
from opencode_introspect.web.request import PageRequest

#: A task gets a function that sends a version of its page, and returns the last version.
Task = Callable[[Callable[[Response], None]], Response]

# If a version is not taken for this long, the browser has left.
_PATIENCE_SECONDS = 1
# The pause before the browser connects again, in which other requests get their turn.
_RECONNECT_MS = 1000


class _StopTask(BaseException):
    """Ends a task early. It is no `Exception`, so that the task does not handle it."""


def stream(request: PageRequest, task: Task) -> Response:
    """Run a task in a thread. It is stopped if the browser leaves, or another request waits."""
    pages: queue.Queue[Response] = queue.Queue(maxsize=1)

    def put(page: Response) -> None:
        try:
            pages.put(page, timeout=_PATIENCE_SECONDS)
        except queue.Full:
            raise _StopTask from None

    def send(page: Response) -> None:
        put(page)
        if request.history_lock.is_wanted:
            raise _StopTask

    def run() -> None:
        with suppress(_StopTask):
            try:
                put(task(send))
            except Exception as error:
                put(error_pages.page(request, error))

    def events() -> Iterator[str]:
        thread = threading.Thread(target=run, daemon=True)
        thread.start()
        yield f"retry: {_RECONNECT_MS}\n\n"
        while thread.is_alive() or not pages.empty():
            with suppress(queue.Empty):
                html = bytes(pages.get(timeout=0.1).body).decode()
                yield f"data: {json.dumps(html)}\n\n"

    return StreamingResponse(events(), media_type="text/event-stream")
