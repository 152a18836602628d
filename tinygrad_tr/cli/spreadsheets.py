"""The commands `train` and `predict`."""

import warnings
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from .. import tables
from ..files import check_suffix, check_writable, refuse_to_overwrite
from ..locales import mistake, say
from ..tables.findings import Wording
from ..tables.kinds import KINDS
from ..tables.predicting import SUFFIXES
from ..tables.rows import as_text
from ..text import printable, shorten, shorten_all, table
from .answer import Answer

_MOST_EFFECTS_SHOWN = 12
_MOST_ROWS_SHOWN = 30


def train(options: Namespace) -> Answer:
    if options.out:
        refuse_to_overwrite(options.out, options.answers)
        if Path(options.out).suffix.lower() in (*SUFFIXES, ".xls", ".ods"):  # someone's data
            raise mistake("wrong_suffix", path=options.out, suffixes=".safetensors")
        check_writable(options.out, model=True)
    if options.report:
        check_suffix(options.report, (".html", ".htm"))
        refuse_to_overwrite(options.report, options.answers)
        check_writable(options.report)
        if options.out and Path(options.out).resolve() == Path(options.report).resolve():
            raise mistake("a_model_there", path=options.report)
    kinds = {name: kind for kind in (*KINDS, "ignore") for name in getattr(options, kind) or ()}
    keys = "group yes decimal sheet encoding optimizer lr batch_size loss l2 seed"
    settings = {key: getattr(options, key) for key in keys.split()}
    if options.hidden:
        settings["hidden"] = [size for sizes in options.hidden for size in sizes]
    result = tables.train(options.answers, options.target, kinds=kinds, **settings)
    wording, target = Wording(result), result.model.target
    titles = shorten_all(wording.titles.values(), 50)
    titles = {name: titles[title] for name, title in wording.titles.items()}
    readings = [(titles[name], shorten(wording.reading(name), 48)) for name in result.columns]
    parts = [[table([say("column"), say("read_as")], readings, left=2)], wording.about_rows()]
    parts += [*_scores(result, wording), [wording.verdict(), *wording.warnings()]]
    parts += _questions(result, wording, titles) if result.learned else []
    if options.out:
        result.model.save(options.out)
    if options.report:
        result.report().save(options.report)
    written = [say("wrote", path=printable(path)) for path in (options.out, options.report) if path]
    parts.append(written + [say("model_hint")] * (not options.out))
    facts = result._asdict() | {"model": options.out, "report": options.report}
    facts |= {"target": target.name, "classes": target.classes}
    facts |= {key: [x._asdict() for x in facts[key]] for key in ("effects", "calibration")}
    if result.importance:
        facts["importance"] = {
            k: {"rise": r, "standard_error": e} for k, (r, e) in result.importance.items()
        }
    return Answer([line for part in parts for line in ["", *part]][1:], facts)


def _scores(result: tables.Training, wording: Wording) -> Iterator[list[str]]:
    if result.scores:
        yield [table([say("held_out"), say("model"), say("baseline")], wording.scores())]
    if result.confusion and len(result.confusion) <= 10:
        classes = list(shorten_all(result.model.target.classes, 18).values())
        rows = [(name, *counts) for name, counts in zip(classes, result.confusion)]
        yield [table([say("true_and_predicted"), *classes], rows)]


def _questions(
    result: tables.Training, wording: Wording, titles: dict[str, str]
) -> Iterator[list[str]]:
    rows = [
        (titles[name], f"{rise:.3g} ± {se:.2g}", say("yes" if rise > 2 * se else "unclear"))
        for name, (rise, se) in (result.importance or {}).items()
    ]
    yield [table([say("question"), say("rise_if_shuffled"), say("matters")], rows)]
    largest = sorted(result.effects, key=lambda e: e.margin - abs(e.change))
    order, largest = list(result.importance or ()), largest[:_MOST_EFFECTS_SHOWN]
    shown = sorted(
        (e for e in result.effects if e in largest), key=lambda e: order.index(e.question)
    )
    answers = shorten_all((effect.answer for effect in shown), 30)
    cells = [
        (titles[e.question], answers[e.answer], wording.change(e), say("yes" if e.clear else "no"))
        for e in shown
    ]
    if cells:
        header = [say("question"), say("answer"), say("change"), say("beyond_margin")]
        yield [wording.about_effects(), say("effects_shown"), "", table(header, cells, left=2)]


def predict(options: Namespace) -> Answer:
    if options.out:
        refuse_to_overwrite(options.out, options.prospects, options.model)
        check_suffix(options.out, SUFFIXES)
        check_writable(options.out)
    reading = {key: getattr(options, key) for key in ("decimal", "sheet", "encoding")}
    result = tables.predict(options.model, options.prospects, **reading)
    sheet, added, order = result.table.sheet, result.added(), result.order.tolist()
    # The columns that the model does not read are those that say who a row is.
    labels = [name for name in sheet.columns if name not in result.asked][:4]

    def cells(i: int) -> list[str]:
        own = [
            shorten(as_text(c.distinct[c.codes[i]]), 24)
            for c in map(sheet.columns.__getitem__, labels)
        ]
        new = [column[i] for column in added.values()]
        new[-1] = ", ".join(new[-1])
        number = ".6g" if result.probability is None else ".3f"
        shown = (shorten(x, 30) if isinstance(x, str) else format(x, number) for x in new)
        return [str(sheet.rows[i]), *own, *shown]

    header = [say("row"), *shorten_all(labels, 24).values(), *result.titles()]
    lines = [table(header, map(cells, order[:_MOST_ROWS_SHOWN]), left=len(header)), ""]
    if len(order) > _MOST_ROWS_SHOWN:
        lines.append(say("rows_shown", shown=_MOST_ROWS_SHOWN, rows=len(order)))
    if result.model.target.task == "binary":
        lines.append(say("ranked_by", answer=printable(result.model.target.classes[1])))
    if flagged := sum(map(bool, result.unseen)):
        lines.append(say("rows_unseen", count=flagged))
    if options.out:
        with warnings.catch_warnings(record=True, action="always", category=UserWarning) as losses:
            result.save(options.out)
        result.notes += [str(loss.message) for loss in losses]
    lines += result.notes
    lines.append(say("wrote", path=printable(options.out)) if options.out else say("table_hint"))
    rows = [
        {"row": int(sheet.rows[i])} | {key: c[i] for key, c in added.items()}
        for i in order * options.json
    ]
    facts = {"task": result.model.target.task, "predictions": rows, "file": options.out}
    facts |= {"learned": result.model.learned, "notes": result.notes}
    return Answer(lines, facts)
