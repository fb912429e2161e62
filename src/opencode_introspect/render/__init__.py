"""Turn results into text. Nothing here prints.

All session text must pass through `terminal.safe`, or through a function that calls it.
"""
