"""Finds the command that was called, and turns its failures into one line and an exit code."""

import ctypes
import gc
import io
import sys
from difflib import get_close_matches
from importlib import import_module
from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup

from longdive.client.cli.command_table import SECTIONS
from longdive.client.cli.streams import emit, say
from longdive.core.errors import LongdiveError, UsageError

_TARGETS = {name: target for rows in SECTIONS.values() for name, target, _ in rows}


class SectionedCommand(TyperCommand):
    """Lists options under their panels' names. Typer does so only through rich, which is slow to load."""

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return [piece.strip("{}") for piece in super().collect_usage_pieces(ctx)]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {"Arguments": [], "Options": []}
        for parameter in self.get_params(ctx):
            if row := parameter.get_help_record(ctx):
                row = row[0].removesuffix(" <str>"), row[1]
                usual = f"{parameter.param_type_name.capitalize()}s"
                sections.setdefault(getattr(parameter, "rich_help_panel", None) or usual, []).append(row)
        for title, rows in sections.items():
            if rows:
                with formatter.section(title):
                    formatter.write_dl(rows)


class _Lazy(TyperGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        return list(_TARGETS)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name not in _TARGETS:
            nearest = get_close_matches(cmd_name, _TARGETS, n=1)
            hint = f"Did you mean {nearest[0]}?" if nearest else "See `longdive --help`."
            raise UsageError(f"There is no command {cmd_name[:40]!r}. {hint}")
        module, _, attribute = _TARGETS[cmd_name].partition(":")
        target = getattr(import_module(f"{__package__}.commands.{module}"), attribute)
        holder = typer.Typer(add_completion=False, rich_markup_mode=None)
        if not isinstance(target, typer.Typer):
            holder.command(cmd_name, cls=SectionedCommand)(target)
            return typer.main.get_command(holder)
        for member in target.registered_commands:
            member.cls = SectionedCommand
        holder.add_typer(target, name=cmd_name)
        return typer.main.get_group(holder).commands[cmd_name]

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, _TARGETS))
        for title, rows in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(width), summary) for name, _, summary in rows])


app = typer.Typer(
    cls=_Lazy,
    add_completion=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)


@app.callback(invoke_without_command=True, epilog="RUN is a run's id, a unique prefix of it, or `last`.")
def _root(
    context: typer.Context, version: bool = typer.Option(False, "--version", help="Print the version.")
) -> None:
    """Deep research that survives crashes, takes steering and quotes its evidence."""
    if version:
        from importlib import metadata

        emit(f"longdive {metadata.version('longdive')}")
        raise typer.Exit
    if not context.invoked_subcommand:
        say(context.get_help())
        raise typer.Exit(2)


def _share_one_heap() -> None:
    """glibc gives each thread a heap of its own, so what one step of a large run frees is of no use to the next."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(-8, 1)  # M_ARENA_MAX


def main() -> None:
    _share_one_heap()
    gc.set_threshold(50_000)  # Start-up makes many objects and little garbage, so look for it less often.
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        code = typer.main.get_command(app).main(prog_name="longdive", standalone_mode=False)
    except LongdiveError as error:
        code = _fail(str(error), 2 if isinstance(error, UsageError) else 1)
    except typer.TyperException as error:
        context = getattr(error, "ctx", None)
        cause = error.format_message().rstrip(".")
        stop = "" if cause.endswith("?") else "."
        code = _fail(f"{cause}{stop} See `{context.command_path if context else 'longdive'} --help`.", 2)
    except (KeyboardInterrupt, typer.Abort):
        code = 130
    gc.freeze()  # Spares the exit a last search of every object.
    sys.exit(code)


def _fail(message: str, code: int) -> int:
    from longdive.core.text.sanitize import one_line

    say(one_line(message, 2000))
    return code
