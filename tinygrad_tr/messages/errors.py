"""What went wrong, and what to do about it."""

ERRORS = {
    "not_positive": (
        "{name} must be a number above 0, not {got}",
        "{name} 0'dan büyük bir sayı olmalı; {got} verildi",
    ),
    "not_negative": (
        "{name} must be a number, 0 or more, not {got}",
        "{name} 0 ya da daha büyük bir sayı olmalı; {got} verildi",
    ),
    "not_fraction": (
        "{name} must be at least 0 and below 1, not {got}",
        "{name} en az 0 ve 1'den küçük olmalı; {got} verildi",
    ),
    "not_whole": (
        "{name} must be a whole number, {least} or more, not {got}",
        "{name} en az {least} olan bir tam sayı olmalı; {got} verildi",
    ),
    "bounds_order": (
        "the lower bound {low} must not exceed the upper bound {high}",
        "alt sınır ({low}) üst sınırı ({high}) aşmamalı",
    ),
    "is_folder": (
        "{path} is a folder: give the name of a file",
        "{path} bir klasör: bir dosya adı verin",
    ),
    "unwritable": (
        "cannot write in {path} ({reason}): choose another folder",
        "{path} klasörüne yazılamıyor ({reason}): başka bir klasör seçin",
    ),
    "diverged": (
        "training diverged at step {step}: the cost or the update was not finite. "
        "The weights are those from before that step; try a smaller learning rate",
        "eğitim {step}. adımda ıraksadı: maliyet ya da güncelleme sonlu değildi. "
        "Ağırlıklar o adımdan önceki hâliyle kaldı; daha küçük bir öğrenme oranı deneyin",
    ),
    "diverged_at_once": (
        "training diverged at step {step}, before any weight moved: try a smaller learning "
        "rate, or look for the cause with tg.find_nan(cost)",
        "eğitim {step}. adımda, hiçbir ağırlık değişmeden ıraksadı: daha küçük bir öğrenme "
        "oranı deneyin ya da nedenini tg.find_nan(maliyet) ile arayın",
    ),
}
