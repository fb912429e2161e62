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
from opencode_introspect.mcp.request import DEFAULT_BUDGET, MIN_BUDGET, ToolRequest
from opencode_introspect.mcp.tools import INSTRUCTIONS, TOOLS
from opencode_introspect.render.terminal import safe
from opencode_introspect.render.token_budget import cut_to_budget

# A host may name the calling session in a request's metadata, under this key.
_CALLER_KEY = "ai.opencode/sessionID"
# For a host that does not, ocin's plugin adds this argument.
_CALLER_ARGUMENT = "_caller"
_PROGRESS_SECONDS = 0.5
# How long a late answer is kept for the client to ask again. After that it is computed again.
_LATE_ANSWER_SECONDS = 20


class _ServerClosing(BaseException):
    """Stops the running call when the server closes. The next command continues its work."""


class _Worker:
    """Runs tool calls one at a time in a thread, so that the server stays responsive."""

    def __init__(self, sources: Sequence[str], *, demo: bool, redact: bool) -> None:
        history_class = MaskedHistory if redact else History
        self._history = history_class.open(
            sources, demo=demo, on_warning=self._warn, on_progress=self._on_progress
        )
        self._is_closing = False
        self._executor = ThreadPoolExecutor(1)
        self._request: ToolRequest | None = None
        #: What is being done now, in words.
        self.progress = "Working"
        if redact:
            threading.Thread(target=MaskedHistory.warm, daemon=True).start()

    def submit(
        self, name: str, raw_arguments: dict[str, Any], caller: Any
    ) -> Future[types.CallToolResult]:
        return self._executor.submit(self._answer, name, raw_arguments, caller)

    def close(self) -> None:
        self._is_closing = True
        self._executor.shutdown(cancel_futures=True)
        self._history.close()

    def _warn(self, message: str) -> None:
        if self._request:
            self._request.warnings[message] = None

    def _on_progress(self, task: str, done: int, total: int) -> None:
        if self._is_closing:
            raise _ServerClosing
        self.progress = f"{task}: {min(done / max(total, 1), 1):.0%}"

    def _answer(
        self, name: str, raw_arguments: dict[str, Any], caller: Any
    ) -> types.CallToolResult:
        """Run a tool call, and turn any error into a result that the model can read."""
        try:
            return _result(self._run(name, raw_arguments, caller))
        except (OcinError, OSError) as error:
            message = errors.reword_for_agent(str(error))
        except Exception as error:
            message = f"A bug in ocin stopped this call ({type(error).__name__}: {error})."
        finally:
            self._request, self.progress = None, "Working"
        if isinstance(self._history, MaskedHistory):
            message = self._history.mask_message(message)
        return _result(cut_to_budget(safe(message), MIN_BUDGET), is_error=True)

    def _run(self, name: str, raw_arguments: dict[str, Any], caller: Any) -> str:
        if name not in TOOLS:
            raise InvalidInputError(f"There is no tool {name!r:.60}. Use: {', '.join(TOOLS)}.")
        values = arguments.validated_arguments(TOOLS[name].parameters, raw_arguments)
        self._request = ToolRequest(
            self._history,
            budget=values.pop("budget", DEFAULT_BUDGET),
            cursor=values.pop("cursor", ""),
            caller=caller if isinstance(caller, str) else None,
        )
        return TOOLS[name].answer(self._request, **values)


def _result(text: str, *, is_error: bool = False) -> types.CallToolResult:
    # Send only text. If there is structured content too, some hosts hide the text from the model.
    content = types.TextContent(type="text", text=text)
    return types.CallToolResult(content=[content], is_error=is_error)


def _create_server(worker: _Worker, wait_seconds: float) -> Server[Any]:
    """Create the MCP server. After `wait_seconds`, a slow call tells the model to call again."""
    read_only = types.ToolAnnotations(read_only_hint=True)
    tools = [
        types.Tool(
            name=name,
            description=tool.description,
            input_schema=arguments.input_schema(tool.parameters),
            annotations=read_only,
        )
        for name, tool in TOOLS.items()
    ]
    # Calls that took longer than `wait_seconds`. Repeating such a call waits for the same work.
    overdue: dict[str, asyncio.Future[types.CallToolResult]] = {}

    async def list_tools(*_: Any) -> types.ListToolsResult:
        return types.ListToolsResult(tools=tools)

    async def call_tool(
        context: ServerRequestContext[Any], request: types.CallToolRequestParams
    ) -> types.CallToolResult:
        raw_arguments, meta = dict(request.arguments or {}), dict(context.meta or {})
        caller = meta.get(_CALLER_KEY, raw_arguments.pop(_CALLER_ARGUMENT, None))
        key = json.dumps([request.name, raw_arguments, caller], sort_keys=True)
        work = overdue.pop(key, None) or asyncio.wrap_future(
            worker.submit(request.name, raw_arguments, caller)
        )
        # Most clients that ask for progress restart their timeout on each report.
        max_wait = 2 * wait_seconds if "progress_token" in meta else wait_seconds
        started = time.monotonic()
        while True:
            await asyncio.wait([work], timeout=min(_PROGRESS_SECONDS, max_wait))
            if work.done():
                return work.result()
            waited = time.monotonic() - started
            await context.session.report_progress(waited, message=worker.progress)
            if waited >= max_wait:
                overdue[key] = work
                work.add_done_callback(
                    lambda _: work.get_loop().call_later(
                        _LATE_ANSWER_SECONDS, overdue.pop, key, None
                    )
                )
                return _result(
                    f"No answer yet ({worker.progress}). The first use reads the whole history, "
                    "and that goes on in the background. Make the same call again."
                )

    return Server(
        "ocin",
        version=__version__,
        instructions=INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


async def _listen(server: Server[Any]) -> None:
    async with stdio_server() as (read_stream, write_stream):
        await server.run(read_stream, write_stream, server.create_initialization_options())


def serve(sources: Sequence[str], *, demo: bool, redact: bool, wait_seconds: float) -> None:
    """Serve until the client closes standard input."""
    worker = _Worker(sources, demo=demo, redact=redact)
    gc.freeze()  # Otherwise each full garbage collection would walk all of the SDK's objects.
    try:
        with suppress(BrokenPipeError):
            asyncio.run(_listen(_create_server(worker, wait_seconds)))
    finally:
        worker.close()
