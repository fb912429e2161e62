"""Searchable text is divided into three layers, each with its own blocks and signatures.

- TITLE: a session's title. It can change alone, so it has its own block.
- TALK: prompts and replies. They are a twentieth of all text, but most of what people look for.
  So their blocks are small and quick to open.
- WORK: reasoning and tool calls, in blocks that are large enough to compress well.
"""

TITLE, TALK, WORK = 0, 1, 2
LAYERS = (TITLE, TALK, WORK)

#: About the most text that one block holds.
FULL_BLOCK_BYTES = {TALK: 16 * 1024, WORK: 224 * 1024}
#: Small blocks share a signature until they have this much text together.
SIGNATURE_BYTES = {TITLE: 200, TALK: 8 * 1024, WORK: 96 * 1024}
#: How many bits a signature has for the grams of each length, as powers of two. More would rule out
#: more blocks, but the archive and the index together would exceed half of the store's size.
SIGNATURE_BITS = {
    TITLE: {2: 2**10, 4: 2**10, 7: 2**10},
    TALK: {2: 2**12, 4: 2**14, 7: 2**14},
    WORK: {2: 2**14, 4: 2**16, 7: 2**17},
}
#: The kinds of text that each layer may have. TALK includes spilled output that came with a prompt,
#: and all of a tool call that asks the user a question.
KINDS = {
    TITLE: {"title", "attached"},
    TALK: {"prompt", "reply", "attached", "input", "output"},
    WORK: {"reasoning", "input", "output", "attached"},
}
