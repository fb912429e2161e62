"""An archive in which release 0.4.0 stored Claude Code's sessions opens whole.

It has the homes of 1.0.128 and 2.0.77, and the scenarios `compaction` and `long_output` of 2.1.358.
The logged requests of `compaction` were appended a second time, so a piece has repeated lines.
"""

from support.home import RECORDED_CLAUDE, Home


def test_every_session_reads_and_restores_as_from_its_files(home, tmp_path):
    original = Home(tmp_path / "original")
    for store in RECORDED_CLAUDE:
        original.unpack(store)
    home.unpack("archive-format-2-claude")
    sessions = home.sessions()
    assert len(sessions) == 42
    assert home.hits("juniper-needle")

    sql = "SELECT id, session_id, type, text FROM parts ORDER BY 1, 2"
    archived = home.json("sql", sql)
    assert archived == [row for row in original.json("sql", sql) if row["session_id"] in sessions]

    home.run("restore", "--app", "claude-code", "--apply")
    restored = [path for path in home.claude.glob("projects/**/*") if path.is_file()]
    assert len(restored) > len(sessions)
    for path in restored:
        content = (original.claude / path.relative_to(home.claude)).read_bytes()
        if path.name.startswith("626256a2"):
            lines = content.splitlines(keepends=True)
            content += b"".join(x for x in lines if x.startswith(b'{"type":"api-request-blob"'))
        assert path.read_bytes() == content
