"""Pick out of the prompts what a new session must know: the goal, and the standing instructions."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice

from opencode_introspect.model import paths
from opencode_introspect.review import prose

_SMALL_TALK = re.compile(
    r"""(?ix)(?:\W*\b(?:h+i+|he+y+|hel+o+|yo|sup|hola|oi|ol[aá]|hallo|bonjour|salut|ciao|привет|你好
    |good\ (?:morning|afternoon|evening|day)|morning|there|test(?:ing)?|ping|ok(?:ay)?|thanks?
    |again|claude|buddy|friend|how\ are\ you(?:\ doing|\ today)?|what'?s\ up|who\ are\ you
    |are\ you\ (?:there|ready|working)|can\ you\ hear\ me|warm\ ?up|continue|\d+)\b)*+\W*
    |(?:hi|hey|hello),?\ (?-i:[A-Z][a-z]+)\W*"""
)
# A skill or a plugin wraps its text in a tag of its own, on a line of its own.
_OPENING_TAG = re.compile(r"(?m)^<([a-zA-Z]{1,40}[_-][\w-]{1,40}|skill)\b[^>\n]{0,300}>\r?$")
_OWN_TAG = re.compile(r"(?i)<(user[_-](?:request|task|input|query|prompt)|command-args)>")
_MAX_TAGGED_BLOCKS = 20
#: A template puts what the user typed after such a label.
_ARGUMENTS = re.compile(
    r"(?ims)^[#* ]*(?:arguments?|user(?:'s)? (?:request|input|task|prompt)|input)\**(?::\**|\s*$)"
    r"[ \t]*\n*(?!-{3})(\S.*?)(?=\n\n(?:#|-{3})|\Z)"
)
#: These two lines end a skill's text. What the user typed follows them.
_END_OF_SKILL = re.compile(r"(?m)^Base directory for this skill: (.*)\nRelative paths in .*\n")
_LOOKS_LIKE_A_TEMPLATE = re.compile(r"#|-{3}\n|You are an? |Base directory for this skill")
_MIN_TEMPLATE_LENGTH = 500
_MIN_REQUEST_WORDS = 3
_ANSWER = re.compile(r"(?i)\W*(?:sounds good|(?:yes|no|ok|okay|sure|do|go|option)\W+\w+\W+\w+\W*$)")
_GO_ON = re.compile(
    r"(?i)(?:\W*\b(?:yes|ok|okay|please|continue|proceed|go on|go ahead|keep going)\b)++\W*"
)

_INSTRUCTION = re.compile(
    r"""(?ix)^\W*(?:(?:and|but|also|please|no|ok|okay|yes|oh|btw|just|note|important)\W+)*
    (?:always|never|do\ not|don'?t'?(?!\ (?:know|understand|see|think|get|worry))|avoid|only\ use
        |stop\ \w+ing|remember|make\ sure\ (?:to|you(?!\ have))
        |prefer|stick\ (?:to|with)|no\ (?:more|direct|need\ (?:to|for|of))
        |use\ (?:\w+\ ){0,2}(?:branch|worktree)
        |keep\ (?!going|getting|seeing)|use\ .{1,60}\b(?:not|instead\ of|rather\ than|only))\b
    |\b(?:from\ now\ on|going\ forward|for\ future\ reference|in\ (?:the\ )?future,|i\ told\ you
        |(?:you|we)\ (?:must(?!\ have)|should\ (?:always|never|not|only))
        |must\ (?:not|never|always)
        |(?:ensure|make\ sure)\ (?:that\ )?you\ (?:don'?t|do\ not|never|always)
        |you\ (?:can|may)\ \w+\ (?:whenever|without\ asking)|(?:every|each)\ time\ you
        |(?:i|we)\ (?:prefer|don'?t\ want|do\ not\ want|never\ want)
        |we\ (?:decided|agreed|always|never)
        |let'?s\ (?:go\ with|use|stick|keep|not)|(?:i|we)(?:'ll|\ will)\ (?:go\ with|use)
        |[,;]\ (?:but\ |and\ )?(?:never|always|do\ not|don'?t)(?!-|\ (?:think|know|worry))
        |(?<!\bi\ )(?<!\bwe\ )(?<!you\ )(?<!they\ )(?<!that\ )(?<!which\ )(?<![^s]s\ )
            (?:do\ not|don'?t)
            \ (?:commit|push|merge|write|add|run|use|touch|change|edit|modify|create|delete))\b"""
)
#: These hold back the agent for one turn. A new session must not obey them.
_FOR_THIS_TURN = re.compile(r"(?i)\b(?:anything|any (?:\w+ )?changes|yet|for now)\W*$")
#: "Add a test that it must not …" describes the product, and is no rule for the agent.
_ASKS_FOR_A_TEST = re.compile(r"(?i)^(?:add|write)\b.{0,30}\btests?\b.{0,20}\bthat\b")
#: "Files you must change:" means nothing without the list below it.
_HEADING = re.compile(r"\W*+(?:\S+ ){0,3}\S+:$")
#: A quotation of several lines, or a line of a compiler's excerpt from the code.
_PASTED = re.compile(r"(?m)^(?:>.*\n)+>.*|^[ >]*+\d*+ *+\|(?:.*[^|\s])? *$")
_MIN_INSTRUCTION_WORDS = 3
#: Such an instruction means nothing without the sentence before it.
_POINTS_BACK = re.compile(r"(?i)\b(?:do|with|use) (?:that|this|it)\b")


def own_words(prompt: str) -> str:
    """Return a prompt without the text that a skill or a command put around the user's words."""
    if tag := _OWN_TAG.search(prompt):
        return prompt[tag.end() :].partition(f"</{tag[1]}>")[0].strip()
    if (end := _END_OF_SKILL.search(prompt)) and (typed := prompt[end.end() :].strip()):
        return f"{paths.last_name(end[1].strip())}: {typed}"
    text = prompt
    for tag in islice(_OPENING_TAG.finditer(prompt), _MAX_TAGGED_BLOCKS):
        before, opening, rest = text.partition(tag[0])
        _, closing, after = rest.partition(f"\n</{tag[1]}>")
        if opening and closing:
            text = before + after
    text = text.strip()
    if is_template(text) and (arguments := _ARGUMENTS.findall(text)):
        heading = re.search(r"(?m)^# (.{1,100})", text)
        return f"{heading[1]}: {arguments[-1].strip()}" if heading else arguments[-1].strip()
    return prompt if text == prompt.strip() else text


def is_template(text: str) -> bool:
    return len(text) >= _MIN_TEMPLATE_LENGTH and bool(_LOOKS_LIKE_A_TEMPLATE.match(text))


def is_small_talk(text: str) -> bool:
    return bool(_SMALL_TALK.fullmatch(text[:200]))


def only_prepares(text: str) -> bool:
    """Tell whether a prompt loads a skill or names a subject, but asks for nothing yet."""
    is_lead_in = text.endswith(":") and "?" not in text
    return is_template(text) or len(text.split()) < _MIN_REQUEST_WORDS or is_lead_in


def is_request(text: str) -> bool:
    """Tell whether a prompt asks for something by itself, unlike an answer such as "do both"."""
    return len(text.split()) >= _MIN_REQUEST_WORDS and not _ANSWER.match(text)


def says_go_on(text: str) -> bool:
    return bool(_GO_ON.fullmatch(text[:200]))


def standing_instructions(prompts: Iterable[str]) -> Iterator[str]:
    """Yield the sentences in which the user sets a rule or makes a decision."""
    for prompt in prompts:
        typed = _PASTED.sub("", prompt)
        # A line that goes on in lower case was only wrapped.
        pieces = prose.sentences(re.sub(r"\n +(?=[a-z])| \n(?=[a-z])", " ", typed))
        for index, sentence in enumerate(pieces):
            is_sentence = len(sentence.split()) >= _MIN_INSTRUCTION_WORDS
            is_no_rule = sentence.endswith("?") or _FOR_THIS_TURN.search(sentence)
            is_no_rule = is_no_rule or _ASKS_FOR_A_TEST.match(sentence) or _HEADING.match(sentence)
            if is_sentence and not is_no_rule and _INSTRUCTION.search(sentence):
                start = index - 1 if index and _POINTS_BACK.search(sentence) else index
                if start == index or not _INSTRUCTION.search(pieces[start]):
                    sentence = " ".join(pieces[start : index + 1])
                yield sentence.lstrip("-•0123456789.) ")
