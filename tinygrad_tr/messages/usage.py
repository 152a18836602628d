"""The commands' help."""

USAGE = {
    "about": (
        "Gradient descent to train with, check and look at.",
        "Eğitmek, denetlemek ve görmek için gradyan inişi.",
    ),
    "about_survey": (
        "Train the cat-hygiene survey network.",
        "Kedi hijyeni anketinin ağını eğitir.",
    ),
    "about_gradcheck": (
        "Compare a gradient with finite differences.",
        "Bir gradyanı sonlu farklarla karşılaştırır.",
    ),
    "about_graph": (
        "Draw a formula's computation graph, or step through it.",
        "Bir formülün hesaplama çizgesini çizer ya da adım adım gösterir.",
    ),
    "about_minimize": (
        "Run gradient descent on a formula.",
        "Bir formül üzerinde gradyan inişi yapar.",
    ),
    "about_train": (
        "Learn to predict one column of your own table.",
        "Kendi tablonuzun bir sütununu tahmin etmeyi öğrenir.",
    ),
    "about_predict": (
        "Apply a trained model to a table of prospects.",
        "Eğitilmiş bir modeli adayların tablosuna uygular.",
    ),
    "about_formulas": (
        "A formula has numbers, variables, + - * / ^, brackets, pi, e, and: {functions}.",
        "Formülde sayılar, değişkenler, + - * / ^, ayraçlar, pi, e ve şunlar olabilir: "
        "{functions}.",
    ),
    "commands": ("commands", "komutlar"),
    "default": ("default", "varsayılan"),
    "COMMAND": ("COMMAND", "KOMUT"),
    "FILE": ("FILE", "DOSYA"),
    "FOLDER": ("DIR", "KLASÖR"),
    "NUMBER": ("NUMBER", "SAYI"),
    "COLUMN": ("COLUMN", "SÜTUN"),
    "FORMULA": ("FORMULA", "FORMÜL"),
    "NAME": ("NAME", "AD"),
    "ANSWER": ("ANSWER", "YANIT"),
    "LOW": ("LOW", "ALT"),
    "HIGH": ("HIGH", "ÜST"),
    "help_lang": ("the language; by default, the locale's", "dil; verilmezse sistemin dili"),
    "help_json": ("print the result as JSON", "sonucu JSON olarak yazar"),
    "help_steps": ("the number of steps", "adım sayısı"),
    "help_lr": ("the learning rate", "öğrenme oranı"),
    "help_hidden": ("neurons in the hidden layer", "gizli katmandaki nöron sayısı"),
    "help_seed": (
        "the seed of the random start and the shuffling",
        "rastgele başlangıcın ve karıştırmanın tohumu",
    ),
    "help_loss": (
        "the loss",
        "kayıp: squared karesel hata, cross-entropy çapraz entropi, absolute mutlak hata",
    ),
    "help_optimizer": (
        "gd takes all rows in a step, sgd one, minibatch a batch",
        "gd bir adımda bütün satırları, sgd (rastgele) birini, minibatch (parçalı) bir parçayı "
        "alır",
    ),
    "help_descent": (
        "adam adapts its steps; gd takes all rows in a step, sgd one, minibatch a batch",
        "adam adımlarını kendi ayarlar; gd bir adımda bütün satırları, sgd birini, minibatch "
        "bir parçayı alır",
    ),
    "help_batch_size": ("rows in a mini-batch", "bir parçadaki satır sayısı"),
    "help_eager": ("train in Python, without compiling", "derlemeden, Python'da eğitir"),
    "help_out": (
        "write graph.svg and report.html in this folder",
        "bu klasöre graph.svg ve report.html yazar",
    ),
    "help_formula": ('in quotes, as in "x*y + tanh(x)"', 'tırnak içinde, örneğin "x*y + tanh(x)"'),
    "help_point": (
        "each variable's value, as in x=2 y=-3",
        "her değişkenin değeri, örneğin x=2 y=-3",
    ),
    "help_survey": (
        "check the survey network instead of a formula",
        "formül yerine anket ağını denetler",
    ),
    "help_plot_steps": (
        "plot the error against the step size (.png, .svg, .pdf)",
        "hatayı adım boyuna göre çizer (.png, .svg, .pdf)",
    ),
    "help_out_graph": (
        "a picture (.svg, .png, .pdf, .dot) or a walkthrough (.html)",
        "resim (.svg, .png, .pdf, .dot) ya da adım adım anlatım (.html)",
    ),
    "help_momentum": (
        "the share of each step that carries over to the next",
        "her adımın sonrakine taşınan payı",
    ),
    "help_bounds": (
        "keep every variable between these; inf leaves a side open",
        "her değişkeni bu ikisi arasında tutar; inf o yanı açık bırakır",
    ),
    "help_maximize": ("climb instead of descending", "inmek yerine tırmanır"),
    "help_plot_descent": ("plot the descent (.png, .svg, .pdf)", "inişi çizer (.png, .svg, .pdf)"),
    "help_answers": (
        "the answers: CSV, TSV or a workbook",
        "yanıtlar: CSV, TSV ya da çalışma kitabı",
    ),
    "help_target": ("the column to predict", "tahmin edilecek sütun"),
    "help_out_model": (
        "where to save the model (.safetensors)",
        "modelin kaydedileceği dosya (.safetensors)",
    ),
    "help_yes_no": (
        "read this column as yes/no; may be repeated",
        "bu sütunu evet/hayır olarak okur; yinelenebilir",
    ),
    "help_number": (
        "read this column as numbers; may be repeated",
        "bu sütunu sayı olarak okur; yinelenebilir",
    ),
    "help_category": (
        "read this column as categories; may be repeated",
        "bu sütunu kategori olarak okur; yinelenebilir",
    ),
    "help_list": (
        "read this column as tick boxes; may be repeated",
        "bu sütunu onay kutuları olarak okur; yinelenebilir",
    ),
    "help_ignore": ("leave this column out; may be repeated", "bu sütunu kullanmaz; yinelenebilir"),
    "help_group": (
        "the column that tells people apart; by default the e-mail address, phone or name",
        "kişileri ayırt eden sütun; verilmezse e-posta adresi, telefon ya da ad",
    ),
    "help_yes": (
        "which of the target's two answers to rank by",
        "sıralamanın hedefteki iki yanıttan hangisine göre yapılacağı",
    ),
    "help_layers": (
        "neurons in each hidden layer; by default, one layer of 32",
        "her gizli katmandaki nöron sayısı; verilmezse 32 nöronlu tek katman",
    ),
    "help_l2": (
        "the strength of the penalty on weights",
        "ağırlık cezasının (düzenlileştirme) gücü",
    ),
    "help_decimal": (
        "the decimal mark, if the file does not settle it",
        "dosyadan anlaşılmıyorsa ondalık ayırıcı: point nokta, comma virgül",
    ),
    "help_sheet": ("the workbook's sheet", "çalışma kitabının sayfası"),
    "help_model": ("a file that train saved", "train komutunun kaydettiği dosya"),
    "help_prospects": (
        "the rows to predict: CSV, TSV or a workbook",
        "tahmin edilecek satırlar: CSV, TSV ya da çalışma kitabı",
    ),
    "help_out_table": (
        "where to save the predictions (.csv, .tsv, .xlsx)",
        "tahminlerin kaydedileceği dosya (.csv, .tsv, .xlsx)",
    ),
    # The English here must stay exactly argparse's own.
    "argparse_usage": ("usage: ", "kullanım: "),
    "argparse_positional": ("positional arguments", "konumsal argümanlar"),
    "argparse_options": ("options", "seçenekler"),
    "argparse_help": ("show this help message and exit", "bu yardımı gösterir ve çıkar"),
    "argparse_required": ("the following arguments are required: %s", "şunlar gerekli: %s"),
    "argparse_argument": (
        "argument %(argument_name)s: %(message)s",
        "%(argument_name)s: %(message)s",
    ),
    "argparse_one": ("expected one argument", "bir değer bekleniyor"),
    "argparse_several": ("expected %s arguments", "%s değer bekleniyor"),
    "argparse_some": ("expected at least one argument", "en az bir değer bekleniyor"),
    "argparse_ignored": ("ignored explicit argument %r", "değer almaz, ama %r verildi"),
    "argparse_choice": (
        "invalid choice: %(value)r (choose from %(choices)s)",
        "geçersiz seçim: %(value)r (seçenekler: %(choices)s)",
    ),
}
