"""Define which bits of a signature a text sets, and list those that a query needs.

A gram is 2, 4 or 7 consecutive bytes of case-folded text. Each length has its own section of the
signature, and a gram's hash sets one bit there. The short grams serve short queries.

A word pair is the letters on both sides of a space, in four forms of different lengths. It tells a
phrase from its words. A text has far fewer word pairs than grams, so each form can set three bits.
They are in the section of the longest grams.

`signature_hashing` computes the same hashes for whole blocks, with numpy.
"""

import math
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from opencode_introspect.search.layers import SIGNATURE_BITS

#: A gram or a word pair is hashed as one little-endian integer of this many bytes.
KEY_BYTES = 8
#: This bit is set in every byte first. It turns ASCII capitals into small letters.
LOWER_CASE_BIT = 0x20
SPACE = ord(" ")
#: Every byte from this one on counts as a letter, so all that is not ASCII does.
FIRST_LETTER = ord("a")

#: A word pair's key is the bytes before the space, and then those after it.
PAIR_SIDE_BYTES = KEY_BYTES // 2
#: How many letters each form of a word pair has before the space and after it. The long form rules
#: out the most, and the others serve short words.
_PAIR_FORMS = ((4, 4), (3, 2), (2, 3), (2, 2))
#: For each form, the bytes of the key that it keeps.
PAIR_MASKS = [
    int.from_bytes(bytes(PAIR_SIDE_BYTES - before) + b"\xff" * (before + after), "little")
    for before, after in _PAIR_FORMS
]

# Odd numbers whose bits look random. The highest bits of a product with one are a good hash.
_GRAM_MULTIPLIER = 0x9E3779B97F4A7C15
PAIR_MULTIPLIERS = (0xC2B2AE3D27D4EB4F, 0xD6E8FEB86659FD93, 0xA0761D6478BD642F)

# Each bit takes time to look up. Of a long literal, this many are enough for its word pairs, and
# as many for its grams of each length.
_ENOUGH_BITS = 24
# Only the longest grams that fit a literal are looked up. Shorter ones would add little.
_LENGTHS_TO_LOOK_UP = 2


class GramSection(NamedTuple):
    """The bits of a signature for the grams of one length."""

    gram_bytes: int
    first_bit: int
    #: Shifting a 64-bit product right by this much gives the number of a bit in the section.
    shift: int

    @property
    def multiplier(self) -> int:
        """The factor that hashes a gram. It pushes the key's other bytes out of the product."""
        return (_GRAM_MULTIPLIER << 8 * (KEY_BYTES - self.gram_bytes)) % 2**64

    def bit(self, key: int, multiplier: int) -> int:
        """Hash a gram or a word pair to one of the section's bits."""
        return self.first_bit + (key * multiplier % 2**64 >> self.shift)


def sections(layer: int) -> list[GramSection]:
    """List the sections of a layer's signatures, with the shortest grams first."""
    sizes = SIGNATURE_BITS[layer]
    first_bits = accumulate(sizes.values(), initial=0)
    return [
        GramSection(gram_bytes=length, first_bit=first_bit, shift=64 - (size - 1).bit_length())
        for (length, size), first_bit in zip(sizes.items(), first_bits, strict=False)
    ]


@lru_cache(maxsize=256)
def required_bits(literal: bytes, layer: int) -> list[int]:
    """List bits that every text with a case-folded literal sets. The most telling come first."""
    text = bytes(byte | LOWER_CASE_BIT for byte in literal)
    all_sections = sections(layer)
    keys = list(_word_pairs(text))
    bits = [all_sections[-1].bit(key, factor) for factor in PAIR_MULTIPLIERS for key in keys]
    del bits[_ENOUGH_BITS:]
    fitting = [section for section in all_sections if section.gram_bytes <= len(text)]
    for section in reversed(fitting[-_LENGTHS_TO_LOOK_UP:]):
        starts = range(len(text) - section.gram_bytes + 1)
        for start in starts[:: math.ceil(len(starts) / _ENOUGH_BITS)]:
            gram = int.from_bytes(text[start : start + section.gram_bytes], "little")
            bits.append(section.bit(gram, section.multiplier))
    return bits


def _word_pairs(text: bytes) -> Iterator[int]:
    """Yield the key of each word pair in a text, in each form that has only letters."""
    padding = bytes(PAIR_SIDE_BYTES)
    padded = padding + text + padding
    for position, byte in enumerate(padded):
        if byte == SPACE:
            before = padded[position - PAIR_SIDE_BYTES : position]
            around = before + padded[position + 1 : position + 1 + PAIR_SIDE_BYTES]
            key = int.from_bytes(around, "little")
            letters = int.from_bytes([0xFF * (each >= FIRST_LETTER) for each in around], "little")
            yield from (key & mask for mask in PAIR_MASKS if letters & mask == mask)
