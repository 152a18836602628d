"""Write generated_survey.csv and generated_prospects.csv. Nobody gave these answers.

Who buys follows the lesson: a cat or imported beer, but not both. Spending on pets helps, and the
other questions are noise. The files are in the form that Turkish Excel saves.
"""

import csv
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np

random = np.random.default_rng(0)
QUESTIONS = [
    "Zaman damgası",
    "E-posta Adresi",
    "Kediniz var mı?",
    "İthal bira içer misiniz?",
    "Web sitemizi gezdiniz mi?",
    "Yaşınız",
    "Aylık evcil hayvan harcamanız (TL)",
    "Nereden alışveriş yaparsınız?",
    "Satın aldı mı?",
]


def row(number):
    cat, beer, website = random.random(3) < [0.55, 0.4, 0.7]
    spending = random.gamma(4, 250)
    logit = 5 * (cat != beer) - 2.5 + (spending - 1000) / 500
    bought = random.random() < 1 / (1 + np.exp(-logit))
    places = [place for place in ("Market", "İnternet", "Veteriner") if random.random() < 0.5]
    return [
        f"{datetime(2026, 3, 1) + timedelta(minutes=97 * number):%d.%m.%Y %H:%M:%S}",
        f"generated{number}@example.com",
        *("Evet" if answer else "Hayır" for answer in (cat, beer, website)),
        random.integers(18, 75) if random.random() > 0.03 else "",
        f"{spending:.2f}".replace(".", ","),
        ", ".join(places or ["Market"]),
        "Evet" if bought else "Hayır",
    ]


for name, numbers, width in ("survey", range(300), 9), ("prospects", range(300, 312), 8):
    with Path(f"generated_{name}.csv").open("w", encoding="utf-8-sig", newline="") as file:
        rows = [QUESTIONS, *map(row, numbers)]
        csv.writer(file, delimiter=";").writerows(cells[:width] for cells in rows)
