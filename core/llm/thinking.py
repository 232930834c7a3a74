"""Parts a reply from the thinking that a server left in its text. A reply that only mentions a tag stays whole."""

import re
from collections.abc import Iterator

_THOUGHT = r"(?:\w{1,12}:)?(?:think\w{0,50}|thoughts?|reasoning|reflection|scratchpad|inner_monologue)"
_OPENS = (
    rf"<{_THOUGHT}(?: [\w-]+=[^<>\n]{{1,80}})?>|\[think\](?![(\[])|◁think▷|<\|(?:begin_of|start)_{_THOUGHT}\|>"
    r"|(?:<\|start\|>assistant)?<\|channel\|?>(?:analysis|thought)|<analysis>|\[(?:thinking|thought|reasoning)\]\n"
)
_CLOSES = (
    rf"</{_THOUGHT}>|\[/{_THOUGHT}\]|◁/think▷|<\|end(?:_of)?_{_THOUGHT}\|>|</analysis>|<channel\|>"
    r"|(?:<\|end\|>)?(?:<\|start\|>assistant)?<\|channel\|>final(?: ?<\|constrain\|>\w+)?<\|message\|>"
    r"|\[BEGIN FINAL RESPONSE\]"
)
_TAG = re.compile(rf"(?P<opens>{_OPENS})|{_CLOSES}", re.I)
# Code, and text in double quotes, which JSON's strings are too.
_QUOTED = re.compile(r'^ *(```|~~~).*?^ *\1|`[^`\n]+`|(?<![\w\\])"(?:[^"\\\n]|\\.)*+"', re.S | re.M)
_SENTENCE_GOES_ON = re.compile(r" [a-z(]|[,.;:)'”’，。、）]|\*+(?:\s|$)")
_ANSWER_BEGINS = re.compile(r"\s*(?:# |\{|```)")
_ANSWER_TAG = re.compile(
    r"\A\s*(?:<(?:answer|response|output|final)>|<\|(?:begin_of|start)_(?:solution|response)\|>)"
    r"|(?:</(?:answer|response|output|final)>|<\|(?:end(?:_of)?_(?:solution|response)|return|end)\|>"
    r"|\[END FINAL RESPONSE\])\s*\Z",
    re.I,
)


def split_thinking(text: str) -> tuple[str, str]:
    """The thinking, and the rest."""
    thoughts, kept, position = [], [], 0
    for start, end in _thoughts(text) if _TAG.search(text) else ():
        kept.append(text[position:start])
        thoughts.append(text[start:end])
        position = end
    rest = "".join(kept) + text[position:]
    return "".join(thoughts), _ANSWER_TAG.sub("", rest) if thoughts else rest


def _thoughts(text: str) -> Iterator[tuple[int, int]]:
    position, has_answer, has_thought = len(text) - len(text.lstrip("\ufeff \t\r\n")), False, False
    while tag := _next_tag(text, position):
        is_first = not has_answer and not text[position : tag.start()].strip()
        if tag["opens"]:
            closing = _closing(text, tag)
            is_word = _SENTENCE_GOES_ON.match(text, tag.end()) and (
                not closing or _SENTENCE_GOES_ON.match(text, closing.end())
            )
            position = closing.end() if closing else len(text)
            begins_line = is_first or text[tag.start() - 1] == "\n"
            is_thought = not is_word and (is_first or bool(closing and begins_line))
            start = tag.start()
        else:
            # Some chat templates open the block themselves, so that the reply holds only its end.
            is_thought = is_first or (not has_thought and _ends_a_thought(text, tag))
            start, position = position if is_first else 0, tag.end()
        if is_thought:
            yield start, position
        has_thought |= is_thought
        has_answer = not is_thought or bool(tag["opens"] and not is_first)


def _next_tag(text: str, position: int) -> re.Match[str] | None:
    """Outside code and quotes."""
    tag = _TAG.search(text, position)
    for quoted in _QUOTED.finditer(text, position):
        if not tag or tag.start() < quoted.start():
            break
        if tag.start() < quoted.end():
            tag = _TAG.search(text, quoted.end())
    return tag


def _closing(text: str, opening: re.Match[str]) -> re.Match[str] | None:
    """A thought may hold blocks of other names, may quote its own tag, and may leave a quote open."""
    name = re.search(r"think|thought|reason|reflect|scratch|monologue|channel|analysis", opening[0], re.I)
    closings = [
        tag
        for tag in _TAG.finditer(text, opening.end())
        if not tag["opens"] and name and name[0].lower() in tag[0].lower()
    ]
    unquoted = (
        tag
        for tag in closings
        if text[tag.start() - 1] + text[tag.end() : tag.end() + 1] not in ("``", '""', "''")
        and not _SENTENCE_GOES_ON.match(text, tag.end())
    )
    return next(unquoted, closings[0] if closings else None)


def _ends_a_thought(text: str, tag: re.Match[str]) -> bool:
    before, after = text[: tag.start()], text[tag.end() :]
    if re.match(r"\s*#+ ", before):  # A report has begun, unless it begins again.
        return after.lstrip().startswith("# ")
    if _ANSWER_BEGINS.match(after):
        return True
    in_sentence = re.search(r"[\w,:，：]( ?)\Z", before[-2:])
    return not _SENTENCE_GOES_ON.match(after) and (
        not in_sentence or (not in_sentence[1] and after[:1] in ("", "\n", "\r"))
    )
