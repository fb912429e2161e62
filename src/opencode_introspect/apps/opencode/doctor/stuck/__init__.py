"""Find the sessions that open but no longer answer, and the changes that revive them.

`ending` looks at the last messages of every session. Only if those hold a refusal does `loading`
read the `history` that OpenCode sends. `remedies` then changes it in memory. `clock` handles
messages that are dated in the future, and `subtasks` those that cannot start.
`revivals` runs it all for a database, and `json_sessions` for the files of OpenCode 1.1.
"""
