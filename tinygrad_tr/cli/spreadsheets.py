"""The commands `train` and `predict`."""

from argparse import Namespace
from pathlib import Path

from .. import tables
from ..files import check_suffix, check_writable, refuse_to_overwrite
from ..locales import mistake, say
from ..tables.kinds import KINDS
from ..tables.learning import FEWEST_PEOPLE
from ..tables.predicting import SUFFIXES
from ..tables.sheets import as_text
from ..text import printable, shorten, table
from .answer import Answer

_MOST_ROWS_SHOWN = 30


def train(options: Namespace) -> Answer:
    if options.out:
        refuse_to_overwrite(options.out, options.answers)
        if Path(options.out).suffix.lower() in (*SUFFIXES, ".xls", ".ods"):  # someone's data
            raise mistake("wrong_suffix", path=options.out, suffixes=".safetensors")
        check_writable(options.out, model=True)
    kinds = {name: kind for kind in (*KINDS, "ignore") for name in getattr(options, kind) or ()}
    keys = "group", "yes", "decimal", "sheet", "optimizer", "lr", "batch_size", "loss", "l2", "seed"
    settings = {key: getattr(options, key) for key in keys}
    if options.hidden:
        settings["hidden"] = [size for sizes in options.hidden for size in sizes]
    result = tables.train(options.answers, options.target, kinds=kinds, **settings)
    target = result.model.target
    name, classes = printable(target.name), printable(", ".join(target.classes))
    lines = [_columns(result), "", say(f"task_{result.task}", name=name, classes=classes)]
    lines += [say("rows_used", rows=result.rows, skipped=result.skipped)]
    if result.group and result.people < result.rows:
        lines += [say("rows_grouped", people=result.people, name=printable(result.group))]
    lines += ["", *_scores(result), ""]
    if options.out:
        result.model.save(options.out)
    lines.append(say("wrote", path=printable(options.out)) if options.out else say("model_hint"))
    facts = result._asdict() | {"model": options.out}
    facts |= {"target": target.name, "classes": target.classes}
    if result.importance:
        facts["importance"] = {
            k: {"rise": r, "standard_error": e} for k, (r, e) in result.importance.items()
        }
    return Answer(lines, facts)


def _columns(result: tables.Training) -> str:
    options = {question.name: question.options for question in result.model.questions}
    rows = []
    for name, kind in result.columns.items():
        choices = f": {', '.join(options[name])}" if options.get(name) else ""
        reading = say(f"kind_{kind}") + choices
        reading += ": {:.6g} … {:.6g}".format(*result.ranges[name]) if name in result.ranges else ""
        rows.append((shorten(name, 50), shorten(reading, 48)))
    return table([say("column"), say("read_as")], rows, left=2)


def _scores(result: tables.Training) -> list[str]:
    if result.scores is None or result.baseline is None or result.importance is None:
        return [say("no_score", fewest=FEWEST_PEOPLE)]
    rows = [
        (say(key), f"{x:.4g}", f"{result.baseline[key]:.4g}") for key, x in result.scores.items()
    ]
    lines = [table([say("held_out"), say("model"), say("baseline")], rows), ""]
    if not result.learned:
        return [*lines, say("learned_nothing")]
    rows = [
        (shorten(name, 50), f"{rise:.3g} ± {se:.2g}", say("yes" if rise > 2 * se else "unclear"))
        for name, (rise, se) in result.importance.items()
    ]
    header = [say("question"), say("rise_if_shuffled"), say("matters")]
    return [*lines, say("learned"), "", table(header, rows)]


def predict(options: Namespace) -> Answer:
    if options.out:
        refuse_to_overwrite(options.out, options.prospects, options.model)
        check_suffix(options.out, SUFFIXES)
        check_writable(options.out)
    result = tables.predict(
        options.model, options.prospects, decimal=options.decimal, sheet=options.sheet
    )
    sheet, added, order = result.table.sheet, result.added(), result.order.tolist()
    # The columns that the model does not read are those that say who a row is.
    labels = [name for name in sheet.columns if name not in result.asked][:4]

    def cells(i: int) -> list[str]:
        own = [shorten(as_text(sheet.columns[name][i]), 24) for name in labels]
        new = [column[i] for column in added.values()]
        new[-1] = ", ".join(new[-1])
        number = ".6g" if result.probability is None else ".3f"
        shown = (shorten(x, 30) if isinstance(x, str) else format(x, number) for x in new)
        return [str(sheet.rows[i]), *own, *shown]

    header = [say("row"), *(shorten(name, 24) for name in labels), *result.titles()]
    lines = [table(header, map(cells, order[:_MOST_ROWS_SHOWN]), left=len(header)), ""]
    if len(order) > _MOST_ROWS_SHOWN:
        lines.append(say("rows_shown", shown=_MOST_ROWS_SHOWN, rows=len(order)))
    if result.model.target.task == "binary":
        lines.append(say("ranked_by", answer=printable(result.model.target.classes[1])))
    if flagged := sum(map(bool, result.unseen)):
        lines.append(say("rows_unseen", count=flagged))
    if options.out:
        result.save(options.out)
    lines.append(say("wrote", path=printable(options.out)) if options.out else say("table_hint"))
    rows = [
        {"row": sheet.rows[i]} | {key: c[i] for key, c in added.items()}
        for i in order * options.json
    ]
    facts = {"task": result.model.target.task, "predictions": rows, "file": options.out}
    return Answer(lines, facts)
