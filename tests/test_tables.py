"""All tables here are generated."""

import csv
import datetime
import io

import numpy as np
import openpyxl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import datasets

from tinygrad_tr import tables
from tinygrad_tr.cli import main
from tinygrad_tr.tables import rows as limits
from tinygrad_tr.tables.dataset import dataset
from tinygrad_tr.tables.reading import Table

TARGET = "Satın aldı mı?"
HEADER = [
    "Zaman damgası",
    "E-posta",
    "Adınız Soyadınız",
    "Gelir (TL)",
    "Uzaklık, km",
    "Bahçe var mı?",
    "Hayvanlar",
    "Şehir",
    TARGET,
]


def survey(n=80, seed=0):
    random, rows = np.random.default_rng(seed), []
    for i in range(n):
        garden, km = random.random() < 0.5, round(random.uniform(0, 15), 1)
        rows.append([
            datetime.datetime(2025, 3, 1) + datetime.timedelta(hours=i),
            f"person{i}@example.com",
            f"Örnek Kişi{i}",
            int(random.integers(15, 95) * 1000 + 500),
            km if i % 17 else None,
            str(random.choice(["Evet", "EVET", "evet"] if garden else ["Hayır", "HAYIR", "hayır"])),
            str(random.choice(["Kedi", "Köpek", "Kedi, Köpek", "Kuş, Kedi", "Kuş"])),
            str(random.choice(["İzmir", "İZMİR", "Iğdır", "ığdır"])),
            "Evet" if 8 * garden - km + random.normal() > -3 else "Hayır",
        ])  # fmt: skip
    return [HEADER, *rows]


def save(
    path, rows, separator=",", encoding="utf-8", turkish=False, missing="", before="", blank=False
):
    if path.suffix == ".xlsx":
        book = openpyxl.Workbook()
        for row in [[before], [], *rows] if before else rows:
            book.active.append(row)
        book.save(path)
        return path

    def text(cell):
        if turkish and isinstance(cell, int | float):
            return f"{cell:,}".translate(str.maketrans(",.", ".,"))
        return missing if cell is None else cell

    file = io.StringIO()
    for row in rows:
        csv.writer(file, delimiter=separator).writerows(
            [map(text, row)] + [[""] * len(row)] * blank
        )
    path.write_bytes((before + file.getvalue()).encode(encoding))
    return path


WAYS = {
    "excel.csv": {"separator": ";", "encoding": "utf-8-sig", "turkish": True},
    "legacy.csv": {"separator": ";", "encoding": "cp1254", "turkish": True, "missing": "n/a"},
    "unicode.txt": {"separator": "\t", "encoding": "utf-16", "blank": True},
    "sheets.csv": {"turkish": True, "before": "Müşteri anketi, Mart 2025\r\n\r\n"},
    "hinted.csv": {"separator": "~", "before": "sep=~\r\n"},
    "dos.csv": {"separator": ";", "encoding": "cp857"},
    "mac.csv": {"separator": ";", "encoding": "mac-turkish"},
    "plain.xlsx": {},
    "titled.xlsx": {"before": "Müşteri anketi"},
}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    return tables.train(save(tmp_path_factory.mktemp("t") / "a.csv", survey()), TARGET)


def weights(result):
    return np.concatenate([v.data for _, v in result.model.named_values()], axis=None)


@pytest.mark.parametrize("name", WAYS)
def test_every_way_of_saving_gives_the_same_table_and_features(name, tmp_path):
    columns = tables.read(path := save(tmp_path / name, rows := survey(), **WAYS[name]))
    assert list(columns) == HEADER
    for column, cells in list(zip(columns.values(), zip(*rows[1:])))[1:]:
        assert_array_equal(column, np.array(cells, column.dtype))
    plain = save(tmp_path / "plain.csv", rows)
    assert_array_equal(*(dataset(Table(p), TARGET, {}, None).x for p in (path, plain)))


def test_sorting_the_file_keeps_the_model(trained, tmp_path):
    header, *rows = (row[::-1] for row in survey())
    result = tables.train(save(tmp_path / "a.csv", [header, *rows[::-1]]), " satin ALDI mi? ")
    assert_allclose(weights(result), weights(trained), atol=1e-9)


def test_columns_are_understood(trained):
    kinds = "timestamp email name number number yes_no list category target"
    assert list(trained.columns.values()) == kinds.split()
    assert {q.name: len(q.options) for q in trained.model.questions if q.options} == {
        "Hayvanlar": 3,
        "Şehir": 2,
    }
    assert trained.learned and set(list(trained.importance)[:2]) == {"Uzaklık, km", "Bahçe var mı?"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a;b\n65.500;1,5\n", [65500]),
        ("a,b\n65.500,1.5\n", [65.5]),
        ("a;b\n65.500;x\n1.250.000;y\n", [65500, 1250000]),
        ("a;b\n1,5;x\n2.5;y\n-;z\n", [1.5, 2.5, np.nan]),
        ("a;b\n1 250,5 TL;x\n₺3;y\n", [1250.5, 3]),
        ("a;b\n%45;x\n7,1%;y\n", [0.45, 0.071]),
        ("a;b\n1,5 km;x\n;y\n2 km;z\n", [1.5, np.nan, 2]),
        ("b;a\nx;1\ny;2\nTOPLAM;3\n", [1, 2]),
        ("a\n1,5\n2,25\n", [1.5, 2.25]),
        (",a\n0,5\n1,6\n", [5, 6]),
        ("a,b\n1,x\na,b\n2\n", [1, 2]),
    ],
)
def test_numbers(text, expected, tmp_path):
    (path := tmp_path / "t.csv").write_text(text, encoding="utf-8")
    assert_array_equal(tables.read(path)["a"], expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("a,buys\n", "no rows"),
        ("1,2\n3,4\n", "no header"),
        ("a;buys\n65.500;yes\n17.250;no\n", r'"a".*65.5 with --decimal point.*65500'),
        ("a,buys\n1,yes\n\n4o,no\n3,no\n", '"4o" in column "a", row 4'),
        ("a,buys\n" + "x" * 140_000 + ",yes\n", "row 2.*over 131072 characters"),
        ('a,buys\n1,yes\n"1,2",no\n2,no\n"2,3",no\n', '"1,2".*--list.*--number'),
        ("a,Buyz\n1,yes\n", 'nearest is "Buyz"'),
        ("a,buys\n1,yes\n2,YES\n", "only one value"),
        ("a,buys\n1,\n2,\n", "empty in every row"),
        ("a,buys\n5,yes\n5,no\n", "no column is left"),
        ('a,buys\n1,yes\n"2,no\n3,no\n', "row 3.*quotation"),
        ("a,buys\n" + "1,yes\n" * 9 + "2,5,no\n", "row 11.*3 cells"),
        (",".join(f"c{i}" for i in range(1001)) + "\n", "too large"),
        ("PK\x03\x04broken", "cannot be read"),
    ],
    ids=lambda text: text[:20],
)
def test_mistakes_are_named(text, message, tmp_path):
    (path := tmp_path / "t.csv").write_text(text)
    with pytest.raises(ValueError, match=message):
        tables.train(path, "buys")


def test_a_stray_cell_far_out_is_refused(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = "x"
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(ValueError, match="too large"):
        tables.read(tmp_path / "t.xlsx")


def test_an_oversized_file_is_refused_unread(tmp_path):
    with (path := tmp_path / "t.csv").open("wb") as file:
        file.truncate((limits.MOST_MEGABYTES << 20) + 1)
    with pytest.raises(ValueError, match="too large"):
        tables.read(path)


@pytest.mark.parametrize(
    ("name", "task", "key", "least", "most"),
    [
        ("wine", "multiclass", "accuracy", 0.95, 1),
        ("breast_cancer", "binary", "accuracy", 0.96, 1),
        ("diabetes", "regression", "rmse", 50, 58),
    ],
)
def test_public_data_is_learned_and_noise_is_not(name, task, key, least, most, tmp_path):
    bunch = getattr(datasets, f"load_{name}")()
    results = [
        tables.train(
            save(tmp_path / "t.csv", [[*bunch.feature_names, "y"], *np.c_[bunch.data, y].tolist()]),
            "y",
        )
        for y in (bunch.target, np.random.default_rng(0).permutation(bunch.target))
    ]
    assert results[0].task == task and least <= results[0].scores[key] <= most
    assert [result.learned for result in results] == [True, False]


def test_copies_of_a_person_do_not_leak(tmp_path):
    random = np.random.default_rng(0)
    people = [
        [f"p{i}@example.com", *random.normal(size=9).tolist(), int(random.integers(2))]
        for i in range(40)
    ]
    path = save(tmp_path / "t.csv", [["mail", *"abcdefghi", "y"], *people * 6])
    for kinds in {}, {"mail": "ignore"}:
        result = tables.train(path, "y", kinds=kinds)
        assert (result.learned, result.copies) == (False, 200)


def test_too_few_rows_train_without_a_score(tmp_path):
    rows = [
        ["cat", "beer", "buys"],
        [1, 0, "yes"],
        [0, 1, "yes"],
        [0, 0, "no"],
        [1, 1, "no"],
        [1, 1, None],
    ]
    result = tables.train(path := save(tmp_path / "t.csv", rows), "buys")
    assert (result.scores, result.rows, result.skipped) == (None, 4, 1)
    assert tables.predict(result.model, path).prediction.tolist() == [
        "yes",
        "yes",
        "no",
        "no",
        "no",
    ]


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_predictions_are_ranked_flagged_and_safe(suffix, trained, tmp_path):
    trained.model.save(model := tmp_path / "m.safetensors")
    assert not any(secret in model.read_bytes() for secret in (b"example.com", b"rnek", b"2025"))
    rows = [[row[2], *row[7:2:-1]] for row in survey(6, seed=1)]
    rows[0][1], rows[1][0], rows[2][1] = " ŞEHİR ", "=1+1", "Van"
    path = save(tmp_path / "p.csv", rows, **WAYS["legacy.csv"])
    (result := tables.predict(model, path)).save(out := tmp_path / f"out{suffix}")
    assert result.unseen == [(), ("ŞEHİR",), (), (), (), ()]
    assert_array_equal(result.probability, tables.predict(trained.model, path).probability)
    written = tables.read(out)
    assert_allclose(written["Probability"], np.sort(result.probability)[::-1], atol=5e-5)
    assert_array_equal(written["Gelir (TL)"], [rows[1 + i][-1] for i in result.order])
    if suffix == ".csv":
        assert out.read_bytes().startswith(b"\xef\xbb\xbf") and b"'=1+1;" in out.read_bytes()
        assert b";0," in out.read_bytes()
    else:
        assert {c.data_type for c in openpyxl.load_workbook(out).active["A"]} == {"s"}
    with pytest.raises(ValueError, match="is an input"):
        result.save(path)
    with pytest.raises(ValueError, match=r'lacks questions.*"Gelir'):
        tables.predict(model, save(path, [row[:-1] for row in rows]))


def test_unused_columns_do_not_settle_the_decimal_mark(tmp_path):
    rows = [["gelir", "y"], *([1000 * i, int(i > 30)] for i in range(5, 60))]
    model = tables.train(save(tmp_path / "a.csv", rows), "y").model
    (path := tmp_path / "p.csv").write_text("gelir;saat\n55.000;14.30\n")
    with pytest.raises(ValueError, match="ambiguous"):
        tables.predict(model, path)
    assert tables.predict(model, path, decimal="comma").probability > 0.9


def test_personal_columns_are_left_out_and_keep_people_together(tmp_path):
    random = np.random.default_rng(0)
    header = ["Telefon", "Adres", "Anne adı", "Ürün adı", "Çocuk", "x", "y"]
    people = [
        [f"0500 000 00 {i:02}", f"Örnek Sk. {i}", f"Ad{i % 20}", "PQ"[i % 2],
         [1, 2, 3, "4+"][i % 4], random.random(), i % 7 < 3]
        for i in range(40)
    ]  # fmt: skip
    result = tables.train(save(tmp_path / "t.csv", [header, *people * 4]), "y")
    kinds = "identifier address name category scale number target"
    assert list(result.columns.values()) == kinds.split()
    assert (result.group, result.people, result.learned) == ("Telefon", 40, False)


def test_a_pair_of_answers_is_ranked_by_the_positive_one(tmp_path):
    rows = [["x", "y"], *([i * i, "Aldı" if i > 20 else "Almadı"] for i in range(40))]
    path = save(tmp_path / "t.csv", rows)
    for yes, first in (None, "Aldı"), ("ALMADI", "Almadı"):
        result = tables.predict(tables.train(path, "y", yes=yes).model, path)
        assert result.prediction[result.order[0]] == first and first in result.titles()[1]
    with pytest.raises(ValueError, match='"Almdı".*row 42.*typo'):  # noqa: RUF043
        tables.train(save(path, [*rows, [3, "Almdı"]]), "y")


def test_awkward_text_goes_into_a_workbook_whole_or_is_reported(trained, tmp_path, capsys):
    trained.model.save(model := tmp_path / "m.safetensors")
    texts = ["note", "<r>a & b</r>", "x" * 32_767, "y" * 32_768, "😀" * 20_000]
    path = save(tmp_path / "p.csv", [[text, *row] for text, row in zip(texts, survey(4, seed=1))])
    out = tmp_path / "out.xlsx"
    assert main(["predict", str(model), str(path), "-o", str(out)]) == 0
    assert "so 2 longer cell(s) were cut" in capsys.readouterr().out
    written = {cell.value for cell in openpyxl.load_workbook(out).active["A"]}
    assert written == {*texts[:3], "y" * 32_767, "😀" * 16_383}
    with pytest.warns(UserWarning, match="column A"):
        tables.predict(model, path).save(out)


@pytest.mark.parametrize("days", [1e9, -1e12])
def test_a_huge_duration_is_named(days, tmp_path):
    (sheet := (book := openpyxl.Workbook()).active).append(["wait", "y"])
    sheet.append([days, 1])
    sheet["A2"].number_format = "[h]:mm:ss"
    book.save(path := tmp_path / "t.xlsx")
    with pytest.raises(ValueError, match="duration of millions of years"):
        tables.read(path)


@pytest.mark.parametrize("text", ["€", "°C ±5 µm", "₺", "★☆", "İ", "北京", "✓✗"])
@pytest.mark.parametrize("rows", [1, 400])
def test_utf8_is_never_taken_for_another_encoding(text, rows, tmp_path):
    path = save(tmp_path / "t.csv", [["a", "b"], *[[text, text]] * rows], separator=";")
    assert set(tables.read(path)["a"]) == {text}
