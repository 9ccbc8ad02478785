"""Reject an option that takes one value and is given twice. Typer would keep the last value."""

from collections import Counter
from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup, TyperOption


def create_repetition_error(option_names: list[str]) -> typer.BadParameter:
    """Return the usage error for the repeated option with these `option_names`, such as `--message` and `-m`."""
    return typer.BadParameter("it takes one value, but was given more than once.", param_hint=" / ".join(option_names))


def _reject_repeated_options(command: TyperCommand | TyperGroup, context: Any, arguments: list[str]) -> None:
    if context.resilient_parsing:  # Shell completion.
        return
    _, _, occurrences = command.make_parser(context).parse_args(list(arguments))  # The parser consumes its list.
    for parameter, count in Counter(occurrences).items():
        if count > 1 and isinstance(parameter, TyperOption) and not (parameter.multiple or parameter.is_flag):
            raise create_repetition_error(parameter.opts)


# Typer exports no name for the type of `ctx`, whether its Click is a dependency or built in.
class StrictCommand(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _reject_repeated_options(self, ctx, args)
        return super().parse_args(ctx, args)


class StrictGroup(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _reject_repeated_options(self, ctx, args)
        return super().parse_args(ctx, args)
