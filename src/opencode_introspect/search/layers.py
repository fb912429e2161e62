"""The layers of text. Each is kept in blocks and signatures of its own.

Talk is prompts and replies. It is a twentieth of all text and most of what people look for, so its
blocks are small and quick to open. Work is reasoning and tool calls, in blocks large enough to
compress well. A title changes by itself, and has a block to itself.
"""

TITLE, TALK, WORK = LAYERS = 0, 1, 2

FULL_BLOCK_BYTES = {TALK: 16 * 1024, WORK: 224 * 1024}
#: Blocks share a signature until they come to this.
SIGNATURE_BYTES = {TITLE: 200, TALK: 8 * 1024, WORK: 96 * 1024}
#: More would let fewer signatures pass a short word by chance, but take the archive and the index
#: past 40% of the store.
SIGNATURE_BITS = {TITLE: 2 * 1024, TALK: 24 * 1024, WORK: 96 * 1024}
#: The kinds of text that each may have. Talk has spilled output that came with a prompt, and all
#: of a tool call that asks the user a question.
KINDS = {
    TITLE: {"title", "attached"},
    TALK: {"prompt", "reply", "attached", "input", "output"},
    WORK: {"reasoning", "input", "output", "attached"},
}
