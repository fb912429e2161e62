"""Serve the tools over stdio."""

import asyncio
import gc
import json
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from mcp import types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server

from opencode_introspect import __version__
from opencode_introspect.errors import InvalidInputError, OcinError
from opencode_introspect.history import History
from opencode_introspect.masked_history import MaskedHistory
from opencode_introspect.mcp import arguments, errors
from opencode_introspect.mcp.call import BUDGET, LEAST_BUDGET, ToolRequest
from opencode_introspect.mcp.tools import INSTRUCTIONS, TOOLS
from opencode_introspect.render.terminal import safe
from opencode_introspect.render.token_budget import head

# OpenCode 2.x names the calling session in a request's metadata. 1.x does not, so our plugin for
# it adds an argument.
_CALLER_KEY, _CALLER_ARGUMENT = "ai.opencode/sessionID", "_caller"
_PROGRESS_SECONDS = 0.5
# How long a late answer waits to be fetched. After that it is too old, and is worked out anew.
_KEPT_SECONDS = 20


class _Closing(BaseException):
    """Ends work that nobody waits for any more. The next command carries it on."""


class _Desk:
    """Answers calls one after another in a thread, so that the server stays responsive."""

    def __init__(self, sources: Sequence[str], *, demo: bool, redact: bool) -> None:
        self._history = (MaskedHistory if redact else History).open(
            sources, demo=demo, on_warning=self._warn, on_progress=self._advance
        )
        self._is_closing = False
        self._worker = ThreadPoolExecutor(1)
        self._call: ToolRequest | None = None
        #: What is being done now, in words.
        self.progress = "Working"
        if redact:
            threading.Thread(target=MaskedHistory.warm, daemon=True).start()

    def submit(self, name: str, given: dict[str, Any], caller: Any) -> Future[types.CallToolResult]:
        return self._worker.submit(self._answer, name, given, caller)

    def close(self) -> None:
        self._is_closing = True
        self._worker.shutdown(cancel_futures=True)
        self._history.close()

    def _warn(self, message: str) -> None:
        if self._call:
            self._call.warnings[message] = None

    def _advance(self, task: str, done: int, total: int) -> None:
        if self._is_closing:
            raise _Closing
        self.progress = f"{task}: {min(done / max(total, 1), 1):.0%}"

    def _answer(self, name: str, given: dict[str, Any], caller: Any) -> types.CallToolResult:
        try:
            return _result(self._run(name, given, caller))
        except (OcinError, OSError) as error:
            message = errors.reworded(str(error))
        except Exception as error:
            message = f"A bug in ocin stopped this call ({type(error).__name__}: {error})."
        finally:
            self._call, self.progress = None, "Working"
        if isinstance(self._history, MaskedHistory):
            message = self._history.mask_message(message)
        return _result(head(safe(message), LEAST_BUDGET), is_error=True)

    def _run(self, name: str, given: dict[str, Any], caller: Any) -> str:
        if name not in TOOLS:
            raise InvalidInputError(f"There is no tool {name!r:.60}. Use: {', '.join(TOOLS)}.")
        chosen = arguments.checked(TOOLS[name].parameters, given)
        self._call = ToolRequest(
            self._history,
            budget=chosen.pop("budget", BUDGET),
            cursor=chosen.pop("cursor", ""),
            caller=caller if isinstance(caller, str) else None,
        )
        return TOOLS[name].answer(self._call, **chosen)


def _result(text: str, *, is_error: bool = False) -> types.CallToolResult:
    # Text alone: given structured content too, two of the three hosts show the model only that.
    content = types.TextContent(type="text", text=text)
    return types.CallToolResult(content=[content], is_error=is_error)


def _server(desk: _Desk, wait_seconds: float) -> Server[Any]:
    read_only = types.ToolAnnotations(read_only_hint=True)
    listed = [
        types.Tool(
            name=name,
            description=tool.about,
            input_schema=arguments.input_schema(tool.parameters),
            annotations=read_only,
        )
        for name, tool in TOOLS.items()
    ]
    #: Calls that outlasted our patience. Asked again, we wait for the same work.
    overdue: dict[str, asyncio.Future[types.CallToolResult]] = {}

    async def list_tools(*_: Any) -> types.ListToolsResult:
        return types.ListToolsResult(tools=listed)

    async def call_tool(
        context: ServerRequestContext[Any], request: types.CallToolRequestParams
    ) -> types.CallToolResult:
        given, meta = dict(request.arguments or {}), dict(context.meta or {})
        caller = meta.get(_CALLER_KEY, given.pop(_CALLER_ARGUMENT, None))
        key = json.dumps([request.name, given, caller], sort_keys=True)
        work = overdue.pop(key, None) or asyncio.wrap_future(
            desk.submit(request.name, given, caller)
        )
        # A client that asks for progress mostly restarts its clock on each report.
        started, longest = time.monotonic(), wait_seconds * (2 if "progress_token" in meta else 1)
        while not (await asyncio.wait([work], timeout=min(_PROGRESS_SECONDS, longest)))[0]:
            waited = time.monotonic() - started
            await context.session.report_progress(waited, message=desk.progress)
            if waited >= longest:
                overdue[key] = work
                work.add_done_callback(
                    lambda _: work.get_loop().call_later(_KEPT_SECONDS, overdue.pop, key, None)
                )
                return _result(
                    f"No answer yet ({desk.progress}). The first use reads the whole history, "
                    "and that goes on in the background. Make the same call again."
                )
        return work.result()

    return Server(
        "ocin",
        version=__version__,
        instructions=INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


async def _listen(server: Server[Any]) -> None:
    async with stdio_server() as (reading, writing):
        await server.run(reading, writing, server.create_initialization_options())


def serve(sources: Sequence[str], *, demo: bool, redact: bool, wait_seconds: float) -> None:
    """Serve until the client closes standard input."""
    desk = _Desk(sources, demo=demo, redact=redact)
    gc.freeze()  # Or each full collection would walk all of the SDK's objects.
    try:
        with suppress(BrokenPipeError):
            asyncio.run(_listen(_server(desk, wait_seconds)))
    finally:
        desk.close()
