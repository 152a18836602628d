"""Columns and files as survey services and spreadsheets make them. All are generated."""

import zipfile

import numpy as np
import openpyxl
import pytest
from numpy.testing import assert_array_equal
from test_tables import save

from tinygrad_tr import tables
from tinygrad_tr.tables.dataset import dataset
from tinygrad_tr.tables.reading import Table
from tinygrad_tr.tables.scales import in_order
from tinygrad_tr.text import shorten_all

N = 160


def read_as(tmp_path, header, cells, y=None):
    """One column, beside a number and a target that are noise."""
    random = np.random.default_rng(1)
    y = random.integers(2, size=len(cells)) if y is None else y
    rows = [[header, "z", "y"], *zip(cells, random.random(len(cells)).round(4), y)]
    return dataset(Table(save(tmp_path / "t.csv", rows)), "y", {}, None)


def drawn(*options):
    return np.random.default_rng(0).choice(options, N).tolist()


def ticked(options, separator, most):
    random = np.random.default_rng(0)
    picks = (random.choice(options, random.integers(1, most + 1), False) for _ in range(N))
    return [separator.join(sorted(pick)) for pick in picks]


WRITE_INS = [
    f"{a}, my own idea {i}" if i % 2 else a for i, a in enumerate(ticked([*"ABC"], ", ", 3))
]


@pytest.mark.parametrize(
    ("header", "cells", "kind", "options"),
    [
        ("Did we address your needs?", drawn("Agree", "Neutral", "Disagree"), "scale", 3),
        ("We greeted you by name", drawn("Always", "Never"), "category", 2),
        ("Time", drawn("09:00", "12:00", "17:30"), "scale", 3),
        ("Time", [f"{i // 60}:{i % 60:02}" for i in range(N)], "timestamp", 0),
        ("Visits, No.", drawn(*range(120)), "number", 0),
        ("Customer no", drawn(*range(5000, 5900, 7)), "identifier", 0),
        ("Dog", drawn(*(f"Big Breed{c}" for c in "abcdefghijklmnopqrstuvwx")), "category", 24),
        ("Liked", drawn("1 - Poor", "2", "3", "4", "5 - Great"), "scale", 5),
        ("Continent", drawn("NA", "EU", "AS"), "category", 3),
        ("Pet", drawn("NA", "cat", "dog"), "category", 2),
        ("Films", ticked([f"Film {i}" for i in range(60)], ";", 9), "list", 60),
        ("Bought", WRITE_INS, "list", 3),
        ("Pets", ticked([*"1234"], ",", 2), "list", 4),
        ("Order", drawn("a;b;c;", "b;a;c;", "c;b;a;"), "ranking", 3),
        ("Store number", drawn(*range(100, 130)), "category", 30),
        ("Rude?", drawn("No, not at all", "Yes, a bit", "Yes, and how"), "category", 3),
        ("Ticket", [f"PC {i}" if i % 4 == 0 else 3000 + 7 * i for i in range(N)], "text", 0),
        ("From", [f"192.0.2.{i % 50}" for i in range(N)], "identifier", 0),
        ("Essay", ["word, (" * 14_000, *(f"my view {i}" for i in range(N))], "text", 0),
    ],
    ids=lambda x: x if isinstance(x, str) else "",
)
def test_the_answers_decide_what_a_column_is(header, cells, kind, options, tmp_path):
    data = read_as(tmp_path, header, cells)
    assert (data.columns[header], len(data.options.get(header, ()))) == (kind, options)


@pytest.mark.parametrize("spelled", ["kişi {}", "ÖRNEK KİŞİ{}", "{}"])
def test_options_with_a_few_rows_and_one_outcome_are_people(spelled, tmp_path):
    random = np.random.default_rng(0)
    who, y = random.permutation(900)[:40], random.integers(2, size=40)
    data = read_as(tmp_path, "q", [*map(spelled.format, who)] * 4, [*y] * 4)
    assert (data.columns["q"], data.people, data.groups.max() + 1) == ("identity", 40, 40)
    # An age with a threshold has one outcome for each value too.
    assert read_as(tmp_path, "q", [*who] * 4, [*(who > 450)] * 4).columns["q"] == "number"


@pytest.mark.parametrize(
    "scale",
    [
        "Kesinlikle katılmıyorum|Katılmıyorum|Kararsızım|Katılıyorum|Kesinlikle katılıyorum",
        "Hiç memnun değilim|Memnun değilim|Ne memnunum ne değilim|Memnunum|Çok memnunum",
        "Çok kötü|Kötü|Orta|İyi|Çok iyi",
        "Hiçbir zaman|Nadiren|Bazen|Sık sık|Her zaman",
        "Very dissatisfied|Dissatisfied|Neither satisfied nor dissatisfied|Satisfied",
        "Not at all useful|Not so useful|Somewhat useful|Very useful|Extremely useful",
        "Never|Sometimes|About half the time|Most of the time|Always",
        "Kesinlikle almam|Almam|Belki|Alırım|Kesinlikle alırım",
        "Günde 1 saatten az|Günde 1-3 saat|Günde 3 saatten fazla",
        "Hate it (1)|Meh (2)|Fine (3)|Nice (4)|Love it (5)",
        "Poor|Fair|Good|Very good|Excellent",
        "Under $5,000|$5,000 - $24,999|$25,000 - $149,999|$150,000+",
        "Hiç|1 yıldan az|1-3 yıl|10 yıl ve üzeri",
    ],
)
def test_scales_keep_their_order(scale):
    assert in_order(sorted([*scale.split("|"), "Fikrim yok"])) == scale.split("|")


@pytest.mark.parametrize(
    "options",
    [
        "Red|Green|Blue",
        "Şube 1|Şube 2|Şube 3",
        "6 months|1 year|2 years",
        "250-500 g|1-2 kg|2 kg+",
        "$500-$900|$1k-$5k|$6k-$9k",
        "500-900 TL|1 bin - 5 bin TL|5 bin TL üzeri",
        "Never|2-3 times a week|4-6 times a week|Once a week",
    ],
)
def test_no_order_is_made_up(options):
    assert in_order(options.split("|")) == []


def test_people_are_linked_by_any_spelling_of_any_identifier(tmp_path):
    phones = "0500 000 00 {:02}", "+90 (500) 00000{:02}", "0090 50000000{:02}"
    rows = [
        [f"p{i}@example.com" * (k > 0), phone.format(i) * (k < 2 or i % 2), i + k / 7, k % 2]
        for i in range(60)
        for k, phone in enumerate(phones)
    ]
    data = dataset(Table(save(tmp_path / "t.csv", [["e", "p", "x", "y"], *rows])), "y", {}, None)
    assert (data.group, data.people) == ("e + p", 60)


def test_rows_that_differ_in_one_answer_of_many_are_copies(tmp_path):
    rows = np.random.default_rng(0).integers(5, size=(50, 12)).tolist() * 2
    rows = [[*"sabcdefghijky"], *([i / 3, *row] for i, row in enumerate(rows))]
    assert dataset(Table(save(tmp_path / "t.csv", rows)), "y", {}, None).copies == 50


def qualtrics(n=60):
    head = [
        ["StartDate", "Duration (in seconds)", "Q1", "Q2", "Q3"],
        ["Start Date", "Duration (in seconds)", "How happy?", "Which pets?", "Did you buy?"],
        [f'{{"ImportId":"{name}"}}' for name in "abcde"],
    ]
    pets = ["1", "1,2", "2,3", "3"]
    return head + [
        ["2026-03-01 10:00", 9 * i, i % 5, pets[i % 4], "NY"[i % 5 > 2]] for i in range(n)
    ]


def test_a_qualtrics_question_goes_by_its_code_or_its_text(tmp_path):
    rows = qualtrics()
    result = tables.train(path := save(tmp_path / "q.csv", rows), "did you buy?")
    assert list(result.columns.values()) == ["service", "service", "number", "list", "target"]
    assert result.rows == 60 and list(result.options["Q2"]) == ["1", "2", "3"]
    expected = tables.predict(result.model, path).probability
    others = {"codes.csv": rows[:1], "texts.csv": rows[1:2], "two.xlsx": rows[:2]}
    for name, head in others.items():
        found = tables.predict(result.model, save(tmp_path / name, head + rows[3:]))
        assert_array_equal(found.probability, expected)
    rows[3][2] = -99
    assert np.isnan(tables.read(save(tmp_path / "q.xlsx", rows))["Q1"][0])
    rows[1][2] = "Your shoe size?"
    with pytest.raises(ValueError, match=r'lacks questions.*"Q1"'):
        tables.predict(result.model, save(path, rows))


def test_a_surveymonkey_question_may_span_columns(tmp_path):
    rows = [
        ["Respondent ID", "Pets?", "", "", "", "Buy?"],
        ["", "Cat", "Dog", "Fish", "Other", "Response"],
        *([i, "Cat", "Dog", "Fish", "x", "Yes"] for i in range(3)),
    ]
    columns = tables.read(save(tmp_path / "s.csv", rows))
    assert list(columns)[1:3] == ["Pets? - Cat", "Pets? - Dog"]
    assert columns["Buy?"].tolist() == ["Yes"] * 3


def test_columns_of_one_name_are_told_apart(tmp_path):
    path = save(tmp_path / "t.csv", [["Pets", "Other", "Food", "other", "other"], [*"abcde"]])
    assert list(tables.read(path))[1:] == [
        "Other [Pets]",
        "Food",
        "other [Food]",
        "other [Food] (2)",
    ]


def test_long_headers_stay_different_when_cut():
    stem = "How much do you agree with this statement about our shop in the town centre: "
    names = [f"{stem}{a} {stem}{b}" for a in ("staff", "prices") for b in range(11)]
    short = shorten_all(names, 50).values()
    assert len(set(short)) == 22 and max(map(len, short)) <= 50


def test_every_skipped_row_is_reported(tmp_path):
    rows = [["My survey"], ["firm", "size", "x"], *[["A", "big", 1]] * 4, ["firm", "size", "x"]]
    table = Table(save(tmp_path / "t.csv", [*rows, ["Total", "big", 3], ["Total", "", 7]]))
    assert table.sheet.rows.tolist() == [3, 4, 5, 6, 8]
    assert [note.split(": ")[1][0] for note in table.notes([])] == ["1", "7", "9"]


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_spreadsheet_errors_are_missing_and_reported(suffix, tmp_path):
    rows = [["a", "b"], [1, 1], ["#DIV/0!", 2], ["=B2*2", 3], ["#REF!", 4]]
    path = save(tmp_path / f"t{suffix}", rows)
    assert_array_equal(tables.read(path)["a"], [1, np.nan, np.nan, np.nan])
    assert Table(path).notes(["a", "b"])[0].endswith("missing: 3. The first is in row 3.")


def test_the_encoding_is_shown_and_can_be_set(tmp_path):
    path = save(tmp_path / "t.csv", [["a", "b"], ["да", 1], ["нет", 2]], encoding="cp1251")
    assert tables.read(path, encoding="cp1251")["a"].tolist() == ["да", "нет"]
    assert "cp1251" in Table(path, encoding="cp1251").notes([])[0]
    for wrong in "utf-8", "nonesuch":
        with pytest.raises(ValueError, match=wrong):
            tables.read(path, encoding=wrong)


def test_a_formatted_blank_far_out_is_nothing(tmp_path):
    book = openpyxl.Workbook()
    for row in [["a", "b"], *[[1, True]] * 4000]:
        book.active.append(row)
    book.active["XFD1"].number_format = "0.0"
    book.save(path := tmp_path / "t.xlsx")
    assert {name: c[0] for name, c in tables.read(path).items()} == {"a": 1, "b": "TRUE"}


def test_repeated_cells_of_an_ods_file_are_counted_before_they_are_made(tmp_path):
    cell = '<table:table-cell table:number-columns-repeated="900" office:value-type="float"/>'
    with zipfile.ZipFile(path := tmp_path / "t.ods", "w") as file:
        file.writestr("content.xml", f'<table:table-row table:number-rows-repeated="999999">{cell}')
    with pytest.raises(ValueError, match="row 999999 and column 900"):
        tables.read(path)
