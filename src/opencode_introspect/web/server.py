"""Run the viewer's HTTP server on the loopback address."""

import errno
import os
import socket
import subprocess
import sys
import threading
from collections.abc import Sequence

import uvicorn

from opencode_introspect.errors import InvalidInputError
from opencode_introspect.history import History
from opencode_introspect.support import programs
from opencode_introspect.web.app import application
from opencode_introspect.web.guard import Guard
from opencode_introspect.web.request import templates

_LOOPBACK = "127.0.0.1"


def listen(ports: Sequence[int]) -> socket.socket:
    """Open a listening socket on the first of the ports that is available."""
    for port in ports:
        try:
            listener = socket.create_server((_LOOPBACK, port))
        except OSError as error:
            busy = error.errno == errno.EADDRINUSE
            cause = "is in use" if busy else f"cannot be used ({os.strerror(error.errno or 0)})"
        else:
            # asyncio leaves this off on a socket that it is handed, which delays answers by 40 ms.
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return listener
    raise InvalidInputError(
        f"Port {port} {cause}. Choose another with --port, or leave that out for a free one."
    )


class Viewer:
    """The web server, with the secret address at which it answers."""

    def __init__(self, history: History, listener: socket.socket) -> None:
        self._history, self._listener = history, listener
        self._guard = Guard(application(history))
        self._origin = f"http://{_LOOPBACK}:{listener.getsockname()[1]}"
        self.address = f"{self._origin}/{self._guard.token}/"

    def prepare(self) -> None:
        """Compile the templates and build the index now, while the terminal can show progress."""
        engine = templates()
        for name in engine.list_templates(["html"]):
            engine.get_template(name)
        self._history.search("session", limit=1)

    def run(self, *, open_browser: bool) -> None:
        """Serve until the process is interrupted."""
        if open_browser and _has_screen():
            address = f"{self._origin}/{self._guard.ticket()}"
            threading.Thread(target=_open_browser, args=(address,), daemon=True).start()
        config = uvicorn.Config(
            self._guard,
            ws="none",
            lifespan="off",
            log_level="critical",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=1,
        )
        uvicorn.Server(config).run([self._listener])


def _open_browser(address: str) -> None:
    """Open an address in the browser.

    This runs `webbrowser` in another folder, because it would also run programs from the working
    folder.
    """
    subprocess.run(
        [sys.executable, "-I", "-m", "webbrowser", address],
        cwd=os.path.dirname(sys.executable),
        env=programs.environment(),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        start_new_session=True,  # Ctrl-C stops the viewer, and not the browser.
        check=False,
    )


def _has_screen() -> bool:
    """Check for a graphical session. Without one, `webbrowser` would start a text browser."""
    settings = ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER", "WSL_DISTRO_NAME")
    return sys.platform in ("darwin", "win32") or any(map(os.environ.get, settings))
