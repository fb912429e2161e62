"""The kinds of record in which the archive keeps a Claude Code session.

Unless noted, a record's key is a file's path from Claude Code's root folder, with `/`.
"""

# A file of JSON lines is cut into pieces. Each piece is a group. See `sources/pieces.py`.
#: A piece of the session's transcript.
TRANSCRIPT = "transcript"
#: A piece of a file with calls that Claude Code made for itself, as for a compaction.
HELPER_CALLS = "helper-calls"
#: The lines of a subagent that an old version wrote into its parent's transcript. They are a copy.
INLINE = "inline"

#: Any other whole file. A spill file is in the group of the piece that names it.
FILE = "file"
#: The kinds from which a session's files are put together again.
OF_FILES = (TRANSCRIPT, HELPER_CALLS, FILE)

# These are only in the head.
#: The path of a transcript. The column `parent` has the id of a subagent's parent session. The
#: column `in_root` says whether the file was in a root folder, where Claude Code can resume it.
#: The column `modified` has the time of the file, in Unix milliseconds.
PLACE = "place"
#: A line of another transcript that gives this session a title. The key is its `leafUuid`.
SUMMARY = "summary"
#: The arguments of the call that started a subagent, if no file beside the subagent describes it.
TASK = "task"
