"""Under real Claude Code, the MCP server knows which session calls it."""

import json

from support.home import OCIN
from support.real_claude import ClaudeCode


def test_after_a_clear_the_earlier_session_is_searched_and_the_new_one_is_not(home):
    claude = ClaudeCode()
    (home.path / "shop").mkdir()
    earlier = claude.turn(home, "/home/dev/shop", "Bake a walnut cake.").session
    # After /clear, the server still has the id with which it was started.
    command = [f"CLAUDE_CODE_SESSION_ID={earlier}", str(OCIN), "mcp", "--no-redact"]
    config = {"mcpServers": {"ocin": {"command": "env", "args": command}}}
    flags = ["--mcp-config", json.dumps(config), "--allowedTools", "mcp__ocin__search,Bash"]
    search = {"tool": "mcp__ocin__search", "input": {"query": "walnut"}}
    # Claude Code writes its transcript a moment late, and a scripted model answers at once.
    until_written = "until grep -rq 'walnut tal[k]' ~/.claude/projects; do sleep 0.1; done"
    steps = [{"tool": "Bash", "input": {"command": until_written}}, search, "Ok."]

    turn = claude.turn(home, "/home/dev/shop", "Find the walnut talk.", *steps, flags=flags)

    assert "Bake a walnut cake." in turn.sent_text
    assert f"This session ({turn.session[-8:]}) was not searched." in turn.sent_text
