"""Read what a prompt asks for, forbids or complains of. Only English is understood."""

import re
from collections.abc import Iterable
from difflib import get_close_matches
from functools import lru_cache

from opencode_introspect.review.prose import FEATURE_DESCRIPTION, sentences

_PROHIBITION = r"\b(?:do not|don'?t|never|without|must not|no(?! longer))\b[^,;]*"
#: The words that the rules look for in requests. A typo of one of them counts too.
_KEY_WORDS = "test tests write writing delete remove ignore disable revert dont need".split()
#: These are as close to a key word as a typo is, but mean something else.
_NOT_TYPOS = frozenset(
    """text texts rest best west nest tent tested tester latest attest white wrote remote done
    donut front don needs seed feed deed reverse reset enable waiting""".split()
)
# A longer prompt was pasted or generated, and has no typos worth the time.
_MAX_CORRECTED_LENGTH = 2500
_WANTS_NO_TESTS = re.compile(
    r"""(?ix)\b(?:no|not|do?n'?t|never|without|stop|skip)
    (?:\ (?:need|needs|want|write|writing|add|adding|create|creating|make|bother|with|any|for|to
        |more|unit|new|a|of|have|you|really|also|extra))*
    \ test(?:s|ing)?\b(?!\ (?:fail|pass|break|broke|run|ran|are|is|were|was|should|that|which
        |exist|cover|file|it\b|this|found|yet|and\ (?:see|check)))
    |\btests?\ (?:(?:is|are)\ not|aren'?t|isn'?t|not)\ (?:needed|necessary|required|wanted)"""
)
_ASKS_TO_UNDO = re.compile(
    r"""(?ix)\W*(?:\w+\W+){0,5}?
    (?:undo|revert|(?:roll|go)\ ?back|(?:put|change|set|roll)\ \w+\ back)\b
    (?!\ (?:button|feature|command|support|stack|history|function|logic|is|does))"""
)
_ASKS_FOR_MORE = re.compile(r"(?i)\b(?:and|then|but|instead|also|add|implement|fix|not|don'?t)\b")
_SAYS_IT_PERSISTS = re.compile(
    r"""(?ix)\bstill\ (?:\w+\ )?(?:not\b|(?:does|is|did|wo|ca|do|are)n'?t\b
        |no\b|broken|wrong|fails?|errors?|crashes|hangs
        |there\b|the\ same|happens|sees?\b|gets?\b|shows|says|throws|stuck|empty|blank|red\b
        |(?!work|runn|us|go|wait|pass|think|pend|plann|try|look|learn|noth|someth|anyth)\w+ing\b)
        (?!\ (?:\w+ly\ |quite\ )?(?:sure|clear|understand|know|want|need|like|get\ (?:it|why)))
    |(?:\bis|\bare|\bit'?s)\ still\ (?!(?:\w+ly\ )?(?:work|runn|us|go|pass|pend|fine|ok|good|need
        |valid|relevant|required|necessary|possible|true|worth|an?\b|in\ progress|to\b
        |un(?:clear|sure)))
    |n[o']?t\ (?:seem\ to\ )?(?:have\ )?(?:changed?\W*$|taken?\ [ae]ffect)
    |^\W*(?:the\ )?same\ (?:issue|error|problem|thing|result)\b(?!\?|\ (?:for|in|on|with)\b)
    |\b(?:it|that|this|fix|change)(?:\ is|'s)?\ (?:did|does|do|is|has)?\ ?n[o']?t
        \ (?:work|fix|help)|\bnothing\ (?:has\ )?changed|\byou\ broke\b
    |^i\ (?:just\ )?(?:tested|tried|re-?ran)\ (?:it|that|this|again)\b
        .*(?:\b(?:not|no|neither|nothing|fail\w*|error)\b|n't)"""
)
_REPORTS_A_FAULT = re.compile(
    r"""(?ix)\bi(?:'m|\ am)?\ (?:now\ )?(?:get|got|getting|see|seeing)\ (?:\w+\ ){1,2}error
    |\b(?:is|are|does|do)\ ?n[o']?t\ (?:\w+\ )?(?:work|show|appear|load|render|updat)
    |\bi\ (?:do\ ?n[o']?t|can'?t|cannot)\ see\b|\b(?:bugged|broken\ now|now\ broken|crashes)\b
    |'s\ not\ (?:work|show|updat|load)|\bnot\ working"""
)
_SAYS_A_CHECK_FAILS = re.compile(
    r"""(?ix)^(?:\S+\ ){0,4}(?:tests?|lint\w*|build|ci|type-?check)(?::\w+)?
    \ (?:(?:is|are)\ )?(?:now\ )?(?:fail(?:s|ing|ed|ures)?|broken|red)\b"""
)
_ERROR_LINE = re.compile(r"(?m)^\W*(?:\w*Error|ERROR|error|FAIL\w*|panic|fatal)\b[:\[ ].{15,}")
_IS_A_WISH = re.compile(r"(?i)\b(?:so|possible|want|should|make|ensure|if)\b")
_IS_SATISFIED = re.compile(
    r"(?i)\W*(?:\w+\W+){0,3}?(?:great|perfect|thanks|nice|good|cool|awesome|works|worked|also|next"
    r"|another|if|make sure|ensure|unrelated|separately)\b"
)
_MAX_UNDO_LENGTH = 200
_MIN_SHARED_WORDS = 2


def requests(prompt: str, pattern: str = "") -> list[str]:
    """Return the sentences of a prompt that match a pattern, ignoring what they forbid.

    So "Do not delete it" does not match `delete`.
    """
    matching = []
    for sentence in _corrected_sentences(prompt):
        request = re.sub(rf"(?i){_PROHIBITION}|{FEATURE_DESCRIPTION}", "", sentence)
        if re.search(pattern, request, re.IGNORECASE):
            matching.append(request)
    return matching


def wants_no_tests(prompts: Iterable[str]) -> bool:
    """Tell whether the user has said that tests are not wanted."""
    return any(any(map(_WANTS_NO_TESTS.search, _corrected_sentences(text))) for text in prompts)


def only_asks_to_undo(prompt: str) -> bool:
    """Tell whether a prompt asks for nothing but to take a change back."""
    if len(prompt) > _MAX_UNDO_LENGTH:
        return False
    text = " ".join(_corrected_sentences(prompt))
    return bool(_ASKS_TO_UNDO.match(text)) and not _ASKS_FOR_MORE.search(text)


def complaint(prompt: str, topic: str) -> str | None:
    """Return the sentence in which a prompt says that the work on some topic does not work."""
    opening = sentences(re.sub(r"\[\w+ [^\]]{1,30}\]", "", prompt[:1000]))[:2]
    if not opening or _IS_SATISFIED.match(opening[0]):
        return None
    for sentence in opening:
        is_question = re.match(r"(?i)(?:is|are|do|does|can|should|will|would)\b.*\?", sentence)
        if _SAYS_IT_PERSISTS.search(sentence) and not is_question:
            return sentence
        # A new fault may be in something else, so it must be described in the same words.
        if _REPORTS_A_FAULT.search(sentence) and not (is_question or _IS_A_WISH.search(sentence)):
            shared = _long_words(prompt[:500]) & _long_words(topic)
            return sentence if len(shared) >= _MIN_SHARED_WORDS else None
    return None


def failing_check(prompt: str) -> str | None:
    """Return a prompt's first sentence, if it says that a check fails."""
    opening = "".join(sentences(prompt[:1000].lstrip("1.)- "))[:1])
    return opening if _SAYS_A_CHECK_FAILS.match(opening) and "?" not in opening else None


def repeated_error(prompt: str, earlier_prompt: str) -> str | None:
    """Return an error that the user pasted into both prompts. Its numbers and ids may differ."""

    def errors(text: str) -> dict[str, str]:
        lines = (line[:300] for line in _ERROR_LINE.findall(text[:20_000]))
        return {re.sub(r"[\w-]*\d[\w-]*", "", line).strip(): line for line in lines}

    earlier = errors(earlier_prompt)
    return next((line for key, line in errors(prompt).items() if key in earlier), None)


def _long_words(text: str) -> set[str]:
    common = "this that with when have from there what error work does should also just".split()
    return set(re.findall(r"[a-z]{4,}", text.lower())).difference(common)


def _corrected_sentences(prompt: str) -> list[str]:
    """Split a prompt into sentences, and correct the typos of key words."""
    pieces = sentences(prompt.replace("```", ""))
    if len(prompt) > _MAX_CORRECTED_LENGTH:
        return pieces
    return [
        re.sub(r"\b[A-Za-z]{4,8}\b(?!')", lambda word: _corrected(word[0]), piece)
        for piece in pieces
    ]


@lru_cache(maxsize=4096)
def _corrected(typed: str) -> str:
    word = typed.lower()
    # A typo keeps the first letter, and swaps, drops, adds or changes one other.
    similar = [key for key in _KEY_WORDS if key[0] == word[0] and abs(len(key) - len(word)) <= 1]
    if word in _NOT_TYPOS or not similar:
        return typed
    return next(iter(get_close_matches(word, similar, n=1, cutoff=0.75)), typed)
