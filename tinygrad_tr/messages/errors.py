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
    "no_folder": (
        "the folder {path} does not exist: make it first, or choose another",
        "{path} klasörü yok: önce oluşturun ya da başka bir klasör seçin",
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
    "at_most": ("{name} can be at most {most}", "{name} en çok {most} olabilir"),
    # Files
    "wrong_suffix": (
        "{path} must end in one of: {suffixes}",
        "{path} şunlardan biriyle bitmeli: {suffixes}",
    ),
    "would_overwrite": (
        "{path} is an input, and would be lost: give -o another name",
        "{path} bir girdi dosyası, üzerine yazılırsa kaybolur: -o için başka bir ad verin",
    ),
    "not_found": (
        "{path} was not found: check its name and folder",
        "{path} bulunamadı: adını ve klasörünü denetleyin",
    ),
    "forbidden": (
        "no access to {path}: check its permissions, or close the program that has it open",
        "{path} dosyasına erişilemiyor: izinlerini denetleyin ya da onu açık tutan programı "
        "kapatın",
    ),
    "system_error": ("cannot use {path}: {reason}", "{path} kullanılamıyor: {reason}"),
    "out_of_memory": (
        "out of memory: try fewer rows, steps or neurons",
        "bellek yetmedi: daha az satır, adım ya da nöron deneyin",
    ),
    "interrupted": ("stopped", "durduruldu"),
    "no_renderer": (
        'Graphviz could not load ({reason}). Run: pip install "pygraphviz>=2"; on Debian or '
        "Ubuntu also: apt install libglib2.0-0 libx11-6 libxext6 libxrender1 fonts-dejavu-core. "
        "A .dot file needs neither.",
        'Graphviz yüklenemedi ({reason}). Şunu çalıştırın: pip install "pygraphviz>=2"; Debian '
        "ya da Ubuntu'da ayrıca: apt install libglib2.0-0 libx11-6 libxext6 libxrender1 "
        "fonts-dejavu-core. Bir .dot dosyası için ikisi de gerekmez.",
    ),
    # Formulas
    "usage_error": ("{message} (see {command} --help)", "{message} (yardım: {command} --help)"),
    "unknown_words": (
        "not understood: {words}; a name with spaces needs quotes",
        "anlaşılamadı: {words}; boşluk içeren bir ad tırnak içine alınmalı",
    ),
    "not_assignment": (
        '"{text}" gives no variable its value: write x=2, without spaces, and put the formula '
        "in quotes",
        '"{text}" bir değişkene değer vermiyor: boşluksuz olarak x=2 yazın ve formülü tırnak '
        "içine alın",
    ),
    "assigned_twice": (
        "{name} has two values: give it one",
        "{name} için iki değer var: yalnız birini verin",
    ),
    "decimal_comma": (
        '"{got}" has a decimal comma: write {right}',
        '"{got}" içinde ondalık virgül var: {right} yazın',
    ),
    "not_number": (
        '"{got}" needs a finite number, such as 2 or -0.5',
        '"{got}" için 2 ya da -0.5 gibi sonlu bir sayı gerekli',
    ),
    "formula_too_large": (
        "a formula can have at most {length} characters and {depth} levels: shorten it, or "
        "write it in Python",
        "bir formül en çok {length} karakter ve {depth} düzey olabilir: kısaltın ya da Python "
        "ile yazın",
    ),
    "formula_times": (
        "a product needs its sign: write {right}",
        "çarpma işareti eksik: {right} yazın",
    ),
    "formula_syntax": (
        'cannot read the formula "{text}": use numbers, variables, + - * / ^, brackets and '
        "functions, as in x*y + tanh(x)",
        '"{text}" formülü okunamadı: x*y + tanh(x) gibi; sayı, değişken, + - * / ^, ayraç ve '
        "fonksiyon kullanın",
    ),
    "formula_unused": (
        "the formula has no {name}: check the spelling, or leave it out",
        "formülde {name} yok: yazımını denetleyin ya da onu çıkarın",
    ),
    "formula_constant": (
        'the formula has no variable: try "x^2" x=3',
        'formülde değişken yok: "x^2" x=3 deneyin',
    ),
    "formula_call": (
        "{name} is a function: write {name}(x)",
        "{name} bir fonksiyon: {name}(x) yazın",
    ),
    "formula_reserved": (
        "{name} is a reserved word: give the variable another name",
        "{name} ayrılmış bir sözcük: değişkene başka bir ad verin",
    ),
    "formula_value": (
        "{name} has no value: add {name}=1 or another number (a product is written x*y)",
        "{name} için değer yok: {name}=1 gibi bir değer ekleyin (çarpım x*y diye yazılır)",
    ),
    "formula_function": (
        "there is no function {name}; try: {known}",
        "{name} diye bir fonksiyon yok; şunu deneyin: {known}",
    ),
    "formula_arguments": (
        "{name} takes {count} argument(s); decimals are written with a point, as in 1.5",
        "{name} {count} değer alır; ondalıklar 1.5 gibi noktayla yazılır",
    ),
    "formula_or_survey": (
        'give either a formula with its point, as in "x^2" x=3, or --survey',
        'ya "x^2" x=3 gibi bir formül ile noktasını ya da --survey verin',
    ),
    "start_outside": (
        "{name}={x:g} lies outside the bounds {low:g} and {high:g}: start within them",
        "{name}={x:g}, {low:g} ile {high:g} sınırlarının dışında: sınırların içinden başlayın",
    ),
    "start_not_finite": (
        "descent cannot start here, because {origin}: choose another start",
        "iniş buradan başlayamaz, çünkü {origin}: başka bir başlangıç seçin",
    ),
    # Model files
    "model_damaged": (
        "{path} is cut short, damaged or no model file: save or copy it again",
        "{path} yarım kalmış, bozuk ya da bir model dosyası değil: yeniden kaydedin ya da "
        "kopyalayın",
    ),
    "model_foreign": (
        "{path} is a safetensors file from another program: only tinygrad_tr's own can be loaded",
        "{path} başka bir programın safetensors dosyası: yalnız tinygrad_tr'nin kaydettikleri "
        "yüklenir",
    ),
    "model_newer": (
        "{path} has format version {version}, newer than {known}: upgrade tinygrad_tr",
        "{path} dosyasının biçim sürümü {version}, bilinen {known} sürümünden yeni: "
        "tinygrad_tr'yi güncelleyin",
    ),
    "model_needs_into": (
        "{path} holds a Module of your own, or shared weights: build the model and call "
        "load(path, into=model)",
        "{path} kendi yazdığınız bir Module ya da ortak ağırlıklar içeriyor: modeli kurup "
        "load(path, into=model) çağırın",
    ),
    "model_mismatch": (
        "{path} does not fit: {name} has shape {saved} in the file and {wanted} here (- means "
        "absent); build it as it was when saved",
        "{path} uymuyor: {name} dosyada {saved}, burada {wanted} boyutunda (- yok demektir); "
        "kaydedildiği gibi kurun",
    ),
    "model_other_layers": (
        "{path} was saved from other layers than this model has: build it as it was, or leave "
        "out into=",
        "{path} bu modeldekinden farklı katmanlarla kaydedilmiş: modeli kaydedildiği gibi kurun "
        "ya da into= vermeyin",
    ),
    "model_optimizer": (
        "{path} holds no state for {kind}: save with that optimizer, or load without one",
        "{path} içinde {kind} durumu yok: o eniyileyiciyle kaydedin ya da eniyileyici vermeden "
        "yükleyin",
    ),
    "model_other_parameters": (
        "the optimizer has parameters that are not this model's: make it from model.parameters()",
        "eniyileyicide bu modele ait olmayan parametreler var: onu model.parameters() ile kurun",
    ),
    "model_is_table": (
        "{path} was trained on a table: open it with tables.load",
        "{path} bir tablodan eğitilmiş: tables.load ile açın",
    ),
    "model_not_table": (
        "{path} was not made by train, so it knows no questions: open it with tg.load",
        "{path} train ile üretilmemiş, soruları bilmiyor: tg.load ile açın",
    ),
    # Tables
    "not_a_table": (
        "{path} cannot be read as a table: save it as .xlsx or as CSV UTF-8, with no password",
        "{path} tablo olarak okunamadı: parolasız bir .xlsx ya da CSV UTF-8 olarak kaydedin",
    ),
    "table_too_large": (
        "{path} is too large: the limits are {megabytes} MB, {rows} rows, {columns} columns and "
        "{cells} cells; use a part of it",
        "{path} çok büyük: sınırlar {megabytes} MB, {rows} satır, {columns} sütun ve {cells} "
        "hücre; bir bölümünü kullanın",
    ),
    "table_empty": (
        "{path} is empty: it needs a header row, and answers beneath",
        "{path} boş: bir başlık satırı ve altında yanıtlar olmalı",
    ),
    "table_no_rows": (
        "{path} has a header but no rows: add the answers beneath it",
        "{path} dosyasında başlık var ama satır yok: yanıtları altına ekleyin",
    ),
    "no_header": (
        "row {row} of {path} is no header: add a row that names the columns",
        "{path} dosyasının {row}. satırı başlık değil: sütunları adlandıran bir satır ekleyin",
    ),
    "which_sheet": (
        "choose a sheet of {path} with --sheet: {names}",
        "{path} içinden --sheet ile bir sayfa seçin: {names}",
    ),
    "open_quote": (
        "row {row} of {path} has a quotation mark that is stray or never closed: mend it, or "
        "save the file as .xlsx",
        "{path} dosyasının {row}. satırında fazladan ya da kapanmamış bir tırnak var: düzeltin "
        "ya da dosyayı .xlsx olarak kaydedin",
    ),
    "row_too_long": (
        "row {row} of {path} has {cells} cells but the header has {width}: put quotes around "
        "cells that contain the separator",
        "{path} dosyasının {row}. satırında {cells}, başlıkta {width} hücre var: ayırıcı içeren "
        "hücreleri tırnak içine alın",
    ),
    "duplicate_header": (
        '{path} has two columns named "{name}": rename one of these duplicates',
        '{path} içinde "{name}" adlı iki sütun var: birinin adını değiştirin',
    ),
    "ambiguous_number": (
        '"{text}" in column "{name}", row {row}, is ambiguous: it is {point} with --decimal '
        "point, and {comma} with --decimal comma (in Python, decimal=)",
        '"{name}" sütununun {row}. satırındaki "{text}" belirsiz: --decimal point ile {point}, '
        "--decimal comma ile {comma} okunur (Python'da decimal=)",
    ),
    "typo_read": (
        '"{text}" in column "{name}", row {row}, is not a number, as the others are: mend it, '
        "or list the column in text=",
        '"{name}" sütununun {row}. satırındaki "{text}" ötekiler gibi bir sayı değil: düzeltin '
        "ya da sütunu text= ile verin",
    ),
    "typo_train": (
        '"{text}" in column "{name}", row {row}, is not a number: mend it, or name the column '
        "after --category or --ignore",
        '"{name}" sütununun {row}. satırındaki "{text}" bir sayı değil: düzeltin ya da sütunu '
        "--category veya --ignore ile belirtin",
    ),
    "typo_predict": (
        '"{text}" in column "{name}", row {row}, is not a number: mend it, or leave the cell empty',
        '"{name}" sütununun {row}. satırındaki "{text}" bir sayı değil: düzeltin ya da hücreyi '
        "boş bırakın",
    ),
    "no_column": (
        'there is no column "{name}"; the nearest is "{nearest}"',
        '"{name}" diye bir sütun yok; en yakını "{nearest}"',
    ),
    "missing_questions": (
        "{path} lacks questions that the model needs: {names}; add or rename those columns",
        "{path} dosyasında modelin istediği şu sorular yok: {names}; bu sütunları ekleyin ya da "
        "adlarını düzeltin",
    ),
    "target_taken": (
        '"{name}" is the target, so it cannot be ignored, a list or the group',
        '"{name}" hedef sütun; yok sayılamaz, liste ya da grup olamaz',
    ),
    "target_empty": (
        'the target "{name}" is empty in every row: choose a column with answers',
        '"{name}" hedefi her satırda boş: yanıtları olan bir sütun seçin',
    ),
    "target_constant": (
        'the target "{name}" has only one value, "{text}" (blank or "-" cells, which count as '
        "missing: {blank}): write the other outcome in, or add rows that have it",
        '"{name}" hedefinde tek bir değer var, "{text}" (eksik sayılan boş ya da "-" hücre: '
        "{blank}): öteki sonucu da yazın ya da farklı sonuçlu satırlar ekleyin",
    ),
    "target_many": (
        'the target "{name}" has {count} different answers, too many to learn: merge them, or '
        "choose another column",
        '"{name}" hedefinde {count} farklı yanıt var, öğrenmek için çok fazla: bunları '
        "birleştirin ya da başka bir sütun seçin",
    ),
    "target_typo": (
        '"{text}" in the target "{name}", row {row}, looks like a typo: mend it, or keep it as '
        "a class by naming the column after --category",
        '"{name}" hedefinin {row}. satırındaki "{text}" bir yazım hatasına benziyor: düzeltin '
        "ya da ayrı bir sınıfsa sütunu --category ile belirtin",
    ),
    "no_such_answer": (
        '--yes needs a target with two answers, and "{text}" must be one of those in "{name}"',
        '--yes iki yanıtlı bir hedef ister; "{text}", "{name}" sütunundaki yanıtlardan biri olmalı',
    ),
    "no_questions": (
        "no column is left to learn from: add questions, or name a column after --number or "
        "--category",
        "öğrenilecek sütun kalmadı: soru ekleyin ya da bir sütunu --number veya --category ile "
        "belirtin",
    ),
    "too_many_features": (
        "the answers make {width} features; the limits are {most}, and {numbers} for rows times "
        "features: use --ignore, or fewer rows",
        "yanıtlardan {width} öznitelik çıkıyor; sınır {most}, satır çarpı öznitelik için "
        "{numbers}: --ignore ya da daha az satır kullanın",
    ),
    "loss_for_classes": (
        "the loss {loss} is for numbers, but the target has classes: use cross-entropy",
        "{loss} kaybı sayılar içindir, ama hedef sınıflardan oluşuyor: cross-entropy kullanın",
    ),
    "loss_for_numbers": (
        "the loss {loss} is for classes, but the target is a number: use squared, absolute or "
        "huber",
        "{loss} kaybı sınıflar içindir, ama hedef bir sayı: squared, absolute ya da huber kullanın",
    ),
    "workbook_full": (
        "a workbook holds at most {most} rows: write a .csv file",
        "bir çalışma kitabı en çok {most} satır alır: .csv dosyası yazın",
    ),
}
