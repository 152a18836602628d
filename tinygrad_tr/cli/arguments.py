"""The commands and their options."""

import argparse
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NoReturn

from ..arrays import positive, whole
from ..formula import FUNCTIONS, read_number
from ..locales import LANGUAGES, InputError, catalogue, mistake, say
from ..training import survey

_ARGPARSE = {text: key for key, text in catalogue("en").items() if key.startswith("argparse_")}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise mistake("usage_error", message=message, command=self.prog)

    def option(self, *flags: str, key: str = "", **settings: Any) -> None:
        """An argument whose help is in the catalogue, and whose errors name its flag."""
        name = flags[-1].lstrip("-").replace("-", "_")
        text = say(f"help_{key or name}").replace("%", "%%")
        if settings.get("default") is not None:
            text += f" ({say('default')}: {settings['default']})"
        if convert := settings.get("type"):
            settings["type"] = lambda typed: _converted(convert, flags[-1], typed)
        self.add_argument(*flags, help=text, **settings)


def _converted(convert: Callable[[str, str], Any], flag: str, text: str) -> Any:
    try:
        return convert(flag, text)
    except InputError as error:
        raise argparse.ArgumentError(None, str(error)) from None


def _rate(flag: str, text: str) -> float:
    return positive(flag, read_number(text, f"{flag} "))


def _size(flag: str, text: str) -> float:
    return positive(flag, read_number(text, f"{flag} "), or_zero=True)


def _bound(flag: str, text: str) -> float:
    return read_number(text, f"{flag} ", infinite=True)


def _count(least: int, most: int = 10**15) -> Callable[[str, str], int]:
    def convert(flag: str, text: str) -> int:
        # 60.000 may mean sixty thousand, so it is not taken for 60.
        digits = re.fullmatch(r"\s*[+-]?\d{1,30}(_\d{3}){0,9}", text)
        if (count := whole(flag, int(text) if digits else text.strip(), least)) > most:
            raise mistake("at_most", name=flag, most=most)
        return count

    return convert


def _sizes(flag: str, text: str) -> list[int]:
    return [_count(1)(flag, size) for size in text.split(",")]


@contextmanager
def _translated_argparse() -> Iterator[None]:
    """argparse sends its own words through gettext; send them through the catalogue instead."""

    def translate(text: str) -> str:
        return say(_ARGPARSE[text]) if text in _ARGPARSE else text

    hooks = {"_": translate, "ngettext": lambda one, many, n: translate(one if n == 1 else many)}
    originals = {name: vars(argparse)[name] for name in hooks}
    vars(argparse).update(hooks)
    try:
        yield
    finally:
        vars(argparse).update(originals)


def chosen_language(argv: Sequence[str]) -> str | None:
    """The language is needed before parsing, for the help and the errors."""
    found = re.findall(rf"\0--lang[\0=]({'|'.join(LANGUAGES)})(?=\0)", "\0".join(["", *argv, ""]))
    return found[-1] if found else None


def parse(argv: Sequence[str]) -> argparse.Namespace:
    """The options, with `module` and `command` to say what runs them."""
    if {"gradcheck", "graph", "minimize"} & set(argv):
        # A leading space keeps "-x^2" and "-inf" from being taken for options.
        negative = re.compile(r"-(?!-|h$|o$|o.*\.[A-Za-z]+$)")  # but "-og.svg" names a file
        argv = [f" {word}" if negative.match(word) else word for word in argv]
    with _translated_argparse():
        parser = _parser()
        options, extras = parser.parse_known_args(argv)
        if hasattr(options, "point") and not any(word.startswith("-") for word in extras):
            options.point += extras  # variables that came after an option
        elif extras:
            parser.prog += f" {options.command or ''}".rstrip()
            parser.error(say("unknown_words", words=" ".join(extras)))
        if options.command is None:
            parser.print_help()
            parser.exit(2)
        return options


def _parser() -> _Parser:
    parser = _Parser("tinygrad-tr", description=say("about"), allow_abbrev=False)
    parser.option("--lang", choices=LANGUAGES)
    commands = parser.add_subparsers(dest="command", title=say("commands"), metavar=say("COMMAND"))
    file, number, column = say("FILE"), say("NUMBER"), say("COLUMN")
    seed = _count(0, 2**32 - 1)

    def command(name: str, module: str) -> _Parser:
        about = say(f"about_{name}")
        sub = commands.add_parser(name, help=about, description=about, allow_abbrev=False)
        sub.set_defaults(module=module)
        sub.option("--json", action="store_true")
        sub.option("--lang", choices=LANGUAGES)
        if module == "formulas":
            sub.epilog = say("about_formulas", functions=", ".join(FUNCTIONS))
            sub.option(
                "formula", nargs="?" if name == "gradcheck" else None, metavar=say("FORMULA")
            )
            sub.option("point", nargs="*", metavar=f"x={number}")
        if module == "spreadsheets":
            sub.option("--decimal", choices=("point", "comma"))
            sub.option("--sheet", metavar=say("NAME"))
            sub.option("--encoding", metavar=say("NAME"))
        return sub

    sub = command("play", "lesson")
    sub.option("--port", type=_count(0, 65535), metavar="N")
    sub.option("--no-browser", action="store_true")

    sub, usual = command("survey", "lesson"), survey.Recipe()
    sub.option("--steps", type=_count(0), default=usual.steps, metavar="N")
    sub.option("--lr", type=_rate, default=usual.lr, metavar=number)
    sub.option("--hidden", type=_count(1, survey.MOST_HIDDEN), default=usual.hidden, metavar="N")
    sub.option("--seed", type=seed, default=usual.seed, metavar="N")
    sub.option("--loss", choices=list(survey.LOSSES), default=usual.loss)
    sub.option("--optimizer", choices=survey.OPTIMIZERS, default=usual.optimizer)
    sub.option("--batch-size", type=_count(1), default=usual.batch_size, metavar="N")
    sub.option("--eager", action="store_true")
    sub.option("--out", metavar=say("FOLDER"))

    sub = command("gradcheck", "formulas")
    sub.option("--survey", action="store_true")
    sub.option("--plot", key="plot_steps", metavar=file)

    command("graph", "formulas").option("-o", "--out", key="out_graph", metavar=file)

    sub = command("minimize", "formulas")
    sub.option("--lr", type=_rate, default=0.01, metavar=number)
    sub.option("--steps", type=_count(0, 10**7), default=1000, metavar="N")
    sub.option("--momentum", type=_size, default=0.0, metavar=number)
    sub.option("--bounds", type=_bound, nargs=2, metavar=(say("LOW"), say("HIGH")))
    sub.option("--maximize", action="store_true")
    sub.option("--plot", key="plot_descent", metavar=file)

    sub = command("train", "spreadsheets")
    sub.option("answers", metavar=file)
    sub.option("--target", required=True, metavar=column)
    sub.option("-o", "--out", key="out_model", metavar=file)
    sub.option("--report", metavar=file)
    for kind in "yes-no", "number", "category", "list", "ignore":
        sub.option(f"--{kind}", action="append", metavar=column)
    sub.option("--group", metavar=column)
    sub.option("--yes", metavar=say("ANSWER"))
    sub.option("--hidden", key="layers", type=_sizes, nargs="+", metavar="N")
    sub.option("--optimizer", key="descent", choices=("adam", *survey.OPTIMIZERS), default="adam")
    sub.option("--lr", type=_rate, metavar=number)
    sub.option("--batch-size", type=_count(1), metavar="N")
    sub.option("--loss", choices=(*survey.LOSSES, "huber"))
    sub.option("--l2", type=_size, metavar=number)
    sub.option("--seed", type=seed, default=0, metavar="N")

    sub = command("predict", "spreadsheets")
    sub.option("model", metavar="MODEL")
    sub.option("prospects", metavar=file)
    sub.option("-o", "--out", key="out_table", metavar=file)
    return parser
