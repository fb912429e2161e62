"""`ocin mcp`, called through the SDK's own client."""

import re
from contextlib import contextmanager
from functools import partial

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from support.home import OCIN


def onward(text):
    """Return the arguments that an answer gives for its next page, or None."""
    found = re.search(r"Next page: the same call with (.*)\]\Z", text)
    return found and dict(re.findall(r'(\w+)="([^"]*)"', found[1]))


class Agent:
    def __init__(self, portal, client):
        self.portal, self.client = portal, client

    def tools(self):
        return self.portal.call(self.client.list_tools).tools

    def result(self, tool, arguments, **options):
        return self.portal.call(partial(self.client.call_tool, tool, arguments, **options))

    def call(self, tool, /, *, fails=False, meta=None, **arguments):
        result = self.result(tool, arguments, meta=meta)
        [content] = result.content
        assert result.is_error == fails, content.text
        return content.text

    def pages(self, tool, /, **arguments):
        pages = [self.call(tool, **arguments)]
        while more := onward(pages[-1]):
            pages.append(self.call(tool, **arguments | more))
            assert len(pages) < 2000
        return pages


@contextmanager
def connect(home, *options, **settings):
    server = StdioServerParameters(
        command=OCIN, args=["mcp", *map(str, options)], env=home.env, cwd=home.path
    )
    with start_blocking_portal() as portal:
        connection = portal.wrap_async_context_manager(Client(server, **settings))
        try:
            yield Agent(portal, connection.__enter__())
        finally:  # If it were given a test's failure, the client would wrap it in exception groups.
            connection.__exit__(None, None, None)
