"""Control access to the viewer, and add the security headers.

Other users and other websites cannot read the pages. The pages cannot contact other hosts.
"""

import re
import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Any port is allowed, so that an SSH tunnel works. Other host names are refused, which stops a
# website that points its own name at 127.0.0.1 (DNS rebinding).
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d{1,5})?", re.IGNORECASE)
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src data:; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
}
_WRONG_HOST = "The viewer answers only at 127.0.0.1 or localhost."
_WRONG_TOKEN = "Open the whole address that `ocin serve` printed. It changes at each start."


class Guard:
    """ASGI middleware that requires a random token as the first segment of every path.

    A cookie would not do, because browsers send it to every port of the host.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self.token = secrets.token_urlsafe(16)
        self._ticket: str | None = None

    def ticket(self) -> str:
        """Create a path that redirects to the viewer once.

        The browser is started with it instead of the token, since other users can see command
        lines.
        """
        self._ticket = secrets.token_urlsafe(16)
        return self._ticket

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        app = self._route(scope)
        await app({**scope, "root_path": f"/{self.token}"}, receive, send_guarded)

    def _route(self, scope: Scope) -> ASGIApp:
        """Return the viewer for a valid request. Otherwise return a redirect or an error."""
        if not _OWN_HOST.fullmatch(Headers(scope=scope).get("host", "")):
            return PlainTextResponse(_WRONG_HOST, 403)
        first_segment, slash, _ = scope["path"][1:].partition("/")
        if _matches_secret(first_segment, self.token):
            return self._app if slash else RedirectResponse(f"/{self.token}/")
        if self._ticket and _matches_secret(first_segment, self._ticket):
            self._ticket = None
            return RedirectResponse(f"/{self.token}/")
        return PlainTextResponse(_WRONG_TOKEN, 403)


def _matches_secret(text: str, secret: str) -> bool:
    return secrets.compare_digest(text.encode(errors="replace"), secret.encode())
