"""LaTeX source made ready to parse: without comments, and with the author's own commands expanded."""

import re
from collections import defaultdict
from typing import NamedTuple

from longdive.core.errors import StepFailed

MAX_DEPTH = 20
KEPT = re.compile("\ue000(\\d+)\ue001")  # Stands for verbatim text, in which % and braces mean nothing.

_LITERAL = re.compile(
    r"\\begin\{(?P<kind>[vV]erbatim\*?|lstlisting|minted|alltt|comment|filecontents\*?)\}"
    r"(?:\[[^\]\n]*\])?(?:\{\w*\})?(?P<block>.*?)(?:\\end\{(?P=kind)\}|\Z)"
    r"|\\(?:verb\*?|lstinline)(?P<edge>[^\sA-Za-z{\[])(?P<inline>[^\n]*?)(?P=edge)"
    r"|(?P<link>\\(?:url|href))\{(?P<url>[^{}\n#]*(?:#[^\d{}\n][^{}\n]*)?)\}"
    r"|\\[\\%]|(?P<comment>%[^\n]*(?:\n[ \t]*(?![ \t]*\n))?)",
    re.DOTALL,
)
_CONDITION = re.compile(r"\\(if(?!f\b|thenelse)[a-zA-Z@]*|else|fi)(?![a-zA-Z])")
_DEFINITION = re.compile(
    r"\\(?:(?:(?:re)?newcommand|providecommand|DeclareRobustCommand|(?P<operator>DeclareMathOperator))\*?\s*"
    r"\{?\s*\\(?P<name>[a-zA-Z@]+)\s*\}?|newenvironment\*?\s*\{(?P<environment>\w+)\})"
    r"\s*(?:\[(?P<count>\d)\]\s*)?(?:\[(?P<default>[^\]]*)\]\s*)?"
    r"|\\[gex]?def\s*\\(?P<plain>[a-zA-Z@]+)(?P<parameters>[^{}\n]{0,40})(?=\{)"
)
_ALIAS = re.compile(r"\\let\s*\\[a-zA-Z@]+\s*=?\s*\\[a-zA-Z@]+")
_COMMAND = re.compile(r"\\((?:begin|end)\{\w+\}|[a-zA-Z]+|.)", re.DOTALL)
_BRACE = re.compile(r"\\.|[{}]", re.DOTALL)
_TOKEN = re.compile(r"\s*(\\[a-zA-Z]+|\\.|.|\Z)", re.DOTALL)
_OPTION = re.compile(r"\s*\[([^\]]{0,500})\]")
_PROGRAM = re.compile(
    r"\\(?:[a-zA-Z]*@|if[a-z]|expandafter|csname|[gex]?def\b|let\b|(?:triv)?list\b|begin\{(?:triv)?list\})"
)


class Verbatim(NamedTuple):
    text: str
    is_block: bool = False


class _Command(NamedTuple):
    offset: int  # Of its definition.
    body: str
    arguments: int = 0
    default: str | None = None


def prepare(text: str, built_in: frozenset[str]) -> tuple[str, list[Verbatim]]:
    """A command in `built_in` keeps its usual meaning, since an author redefines those only for their looks."""
    kept: list[Verbatim] = []

    def set_aside(found: re.Match[str]) -> str:
        if found["comment"] or (found["kind"] or "").startswith(("comment", "filecontents")):
            return ""
        if (literal := found["block"] or found["inline"] or found["url"]) is None:
            return found[0]
        kept.append(Verbatim(literal, is_block=bool(found["kind"])))
        mark = f"\ue000{len(kept) - 1}\ue001"
        return f"{found['link']}{{{mark}}}" if found["link"] else mark

    text, commands = _take_definitions(
        _LITERAL.sub(set_aside, text.replace("\ue000", "").replace("\xa0", " "))
    )
    own = {name: meanings for name, meanings in commands.items() if name not in built_in}
    return _without_false(_ALIAS.sub("", _Expander(own, len(text)).expand(text, ()))), kept


def _without_false(text: str) -> str:
    """Authors comment long passages out with \\iffalse, or with a switch of their own."""
    off = {"iffalse"}
    for name in re.findall(r"\\newif\s*\\if([a-zA-Z]+)", text):
        if re.findall(rf"\\{name}(true|false)\b", text)[-1:] != ["true"]:
            off.add(f"if{name}")
    known = {"iftrue", *off, *re.findall(r"\\newif\s*\\(if[a-zA-Z]+)", text)}
    text = re.sub(r"\\newif\s*\\if[a-zA-Z]+", "", text)
    shown: list[bool | None] = []  # For each open condition. None if only TeX can tell.
    parts, at = [], 0
    for found in _CONDITION.finditer(text):
        if False not in shown:
            parts.append(text[at : found.start()])
        at = found.end()
        if found[1] == "fi":
            del shown[-1:]
        elif found[1] != "else":
            is_of_tex = found[1] in known or not text.startswith("{", at)
            shown += [found[1] not in off if found[1] in known else None] * is_of_tex
        elif shown and shown[-1] is not None:
            shown[-1] = not shown[-1]
    return "".join(parts) + text[at:]


def _argument(text: str, at: int) -> tuple[str, int]:
    """A group without its braces, or else one token, and where it ends."""
    token = _TOKEN.match(text, at)
    if token is None or token[1] != "{":
        return (token[1], token.end()) if token else ("", at)
    depth = 0
    for brace in _BRACE.finditer(text, token.start(1)):
        depth += {"{": 1, "}": -1}.get(brace[0], 0)
        if not depth:
            return text[token.end() : brace.start()], brace.end()
    raise StepFailed(f'a brace is never closed, at "{" ".join(text[token.start(1) :][:40].split())}"')


def _take_definitions(text: str) -> tuple[str, dict[str, list[_Command]]]:
    commands, rest, at = defaultdict[str, list[_Command]](list), "", 0
    while found := _DEFINITION.search(text, at):
        rest += text[at : found.start()]
        body, at = _argument(text, found.end())
        end, at = _argument(text, at) if (environment := found["environment"]) else ("", at)
        parameters = (found["parameters"] or "").strip()
        if re.fullmatch(r"(?:#\d)*", parameters) and not _PROGRAM.search(body + end):
            name, count = found["name"] or found["plain"], int(found["count"] or parameters.count("#"))
            if found["operator"]:
                body = f"\\operatorname{{{body}}}"
            elif environment:  # It stays an environment, which makes it a block.
                name, body = f"begin{{{environment}}}", f"\\begin{{{environment}}}{body} "
                commands[f"end{{{environment}}}"].append(_Command(len(rest), f"{end}\\end{{{environment}}}"))
            commands[name].append(_Command(len(rest), body, count, found["default"]))
    return rest + text[at:], commands


class _Expander:
    def __init__(self, commands: dict[str, list[_Command]], size: int) -> None:
        self.commands = commands
        self.left = 5 * size + 100_000
        self.offset = 0

    def expand(self, text: str, inside: tuple[str, ...]) -> str:
        parts, at, start = list[str](), 0, 0
        while found := _COMMAND.search(text, at):
            at, meanings = found.end(), self.commands.get(found[1])
            if not meanings or found[1] in inside or len(inside) > MAX_DEPTH:
                continue
            self.offset = self.offset if inside else found.start()
            # A title may use a command before it is defined.
            command = next((one for one in reversed(meanings) if one.offset <= self.offset), meanings[0])
            arguments = []
            if command.default is not None:
                option = _OPTION.match(text, at)
                arguments.append(option[1] if option else command.default)
                at = option.end() if option else at
            while len(arguments) < command.arguments:
                argument, at = _argument(text, at)
                arguments.append(self.expand(argument, (*inside, "")))
            pieces = re.split(r"#([1-9])", command.body)
            pieces[1::2] = ["".join(arguments[int(number) - 1 : int(number)]) for number in pieces[1::2]]
            self.left -= sum(map(len, pieces)) + 10
            if self.left < 0:
                raise StepFailed("its commands expand to far more text than it has; give the PDF instead")
            parts += text[start : found.start()], self.expand(_joined(pieces), (*inside, found[1]))
            start = at
        return _joined([*parts, text[start:]])


def _joined(parts: list[str]) -> str:
    """\\alpha and x must not become \\alphax."""
    parts = [part for part in parts if part]
    for index in range(1, len(parts)):
        if parts[index][0].isalpha() and re.search(r"\\[a-zA-Z]+\Z", parts[index - 1][-40:]):
            parts[index] = " " + parts[index]
    return "".join(parts)
