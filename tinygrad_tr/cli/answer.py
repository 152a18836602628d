"""What a command hands back."""

from collections.abc import Callable
from typing import Any, NamedTuple


class Answer(NamedTuple):
    lines: list[str]  # for people
    facts: dict[str, Any]  # for --json
    status: int = 0
    then: Callable[[], None] = lambda: None  # what goes on after the lines are printed
