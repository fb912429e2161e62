"""Turn a session's raw records, of any OpenCode generation, into the model. Nothing here does I/O.

`transcript` is the entry point. It calls `merge`, which picks one version of each record and puts
the messages in order. Then `v1` or `v2` converts each message.
"""
