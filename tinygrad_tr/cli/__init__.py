"""The `tinygrad-tr` command: it runs one subcommand, and prints its answer or its error."""

import io
import json
import math
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Any

from ..locales import InputError, language, say
from ..text import printable
from ..training import Diverged
from .arguments import chosen_language, parse

_SYSTEM_ERRORS = {
    FileNotFoundError: "not_found",
    PermissionError: "forbidden",
    IsADirectoryError: "is_folder",
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command. It gives 0, or 1 for a failed check or diverged run, or 2 for a mistake."""
    argv = sys.argv[1:] if argv is None else argv
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # a legacy code page may lack a letter
    with language(chosen_language(argv)):
        try:
            options = parse(argv)
            module = import_module(f".{options.module}", __name__)
            answer = getattr(module, options.command)(options)
            text = json.dumps(_finite(answer.facts)) if options.json else "\n".join(answer.lines)
            if not (status := _print(text)):
                answer.then()
            return status or int(answer.status)
        except Diverged as error:
            return _fail(error, 1)
        except ModuleNotFoundError as error:
            return _fail(say("missing_package", name=error.name), 2)
        except (InputError, ImportError) as error:
            return _fail(error, 2)
        except OSError as error:
            key = _SYSTEM_ERRORS.get(type(error), "system_error")
            return _fail(say(key, path=error.filename, reason=error.strerror), 2)
        except MemoryError:
            return _fail(say("out_of_memory"), 2)
        except KeyboardInterrupt:
            return _fail(say("interrupted"), 130)


def _print(text: str) -> int:
    if sys.stdout is None:
        return _fail(say("output_closed"), 2)
    try:
        print(text, flush=True)
    except OSError as error:  # what is left in the buffer must not fail again at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):  # a reader such as `head` has seen enough
            return _fail(say("output_failed", reason=error.strerror), 2)
    return 0


def _fail(message: object, status: int) -> int:
    if sys.stderr is not None:
        print(f"tinygrad-tr: {printable(message)}", file=sys.stderr)
    return status


def _finite(facts: Any) -> Any:
    """JSON has no NaN or infinity, so they become null."""
    if isinstance(facts, dict):
        return {key: _finite(fact) for key, fact in facts.items()}
    if isinstance(facts, list | tuple):
        return list(map(_finite, facts))
    return None if isinstance(facts, float) and not math.isfinite(facts) else facts
