"""What a command hands back."""

from typing import Any, NamedTuple


class Answer(NamedTuple):
    lines: list[str]  # for people
    facts: dict[str, Any]  # for --json
    status: int = 0
