"""Find out why OpenCode does not show a session.

`StoreState` gathers the facts. `losses/` decides which sessions were lost. `checks/` turns
both into findings, and `diagnose` runs it all.
"""
