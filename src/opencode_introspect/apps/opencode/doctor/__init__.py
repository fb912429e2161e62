"""Find out why OpenCode does not show a session.

`StoreState` gathers the facts. `losses/` tells lost sessions from deleted ones. `checks/` turns
both into findings, and `diagnose` runs it all.
"""
