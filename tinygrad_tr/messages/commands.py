"""What the commands print."""

COMMANDS = {
    "step": ("step", "adım"),
    "total": ("total", "toplam"),
    "parameter": ("parameter", "parametre"),
    "shape": ("shape", "boyut"),
    "count": ("count", "sayı"),
    "yes": ("yes", "evet"),
    "no": ("no", "hayır"),
    "wrote": ("Wrote {path}", "Yazıldı: {path}"),
    # survey
    "recipe": (
        "Steps: {steps}, learning rate: {lr:g}, hidden neurons: {hidden}, seed: {seed}, loss: "
        "{loss}, descent: {optimizer}.",
        "Adım: {steps}, öğrenme oranı: {lr:g}, gizli nöron: {hidden}, tohum: {seed}, kayıp: "
        "{loss}, iniş: {optimizer}.",
    ),
    "compiled": ("Training ran as machine code.", "Eğitim makine koduna derlenerek yapıldı."),
    "eager": (
        "Training ran in Python, step by step.",
        "Eğitim derlenmeden, Python'da adım adım yapıldı.",
    ),
    "bought": ("Bought", "Satın aldı"),
    "prediction": ("Prediction", "Tahmin"),
    # gradcheck
    "worst_element": ("worst element", "en kötü eleman"),
    "analytic": ("analytic", "analitik"),
    "numeric": ("numeric", "sayısal"),
    "error": ("error", "hata"),
    "tolerance": ("tolerance", "tolerans"),
    "verdict": ("verdict", "karar"),
    "pass": ("pass", "geçti"),
    "fail": ("fail", "kaldı"),
    "inconclusive": ("inconclusive", "belirsiz"),
    "direction": ("random direction", "rastgele yön"),
    "output": ("output", "çıktı"),
    "check_verdict": ("Gradient check: {status}", "Gradyan denetimi: {status}"),
    "check_culprit": (
        "The derivative rule of {operation} is wrong, for its input {input}.",
        "{operation} işleminin {input}. girdisi için türev kuralı yanlış.",
    ),
    "check_sign": ("It has the wrong sign.", "İşareti ters."),
    "check_factor": (
        "It is off by a constant factor: {factor:.6g} times the true slope.",
        "Sabit bir çarpan kadar şaşıyor: gerçek eğimin {factor:.6g} katı.",
    ),
    "check_fail": (
        "Every rule checks out, so the graph is probably cut: look for detach(), .data, .item() "
        "or no_grad(), or for a value computed outside the function.",
        "Bütün kurallar doğru; demek ki çizge büyük olasılıkla kopuk: detach(), .data, .item(), "
        "no_grad() ya da fonksiyonun dışında hesaplanmış bir değer arayın.",
    ),
    "check_kink": (
        "There is a kink along {where}: the one-sided slopes are {left:.4g} and {right:.4g}. "
        "Check at a point nearby.",
        "{where} yönünde bir köşe var: tek yönlü eğimler {left:.4g} ve {right:.4g}. Yakındaki "
        "bir noktada denetleyin.",
    ),
    "check_inner_kink": (
        "The slopes differ, but an operation sits exactly on a kink. Check at a point nearby.",
        "Eğimler farklı, ama bir işlem tam köşe noktasında. Yakındaki bir noktada denetleyin.",
    ),
    "check_not_finite": (
        "The function or its slope is not finite at or beside this point. Check further inside "
        "its domain.",
        "Fonksiyon ya da eğimi bu noktada veya hemen yanında sonlu değil. Tanım kümesinin daha "
        "içinde denetleyin.",
    ),
    "check_imprecise": (
        "No step size measures the slope well enough here: the function jumps, or rounding "
        "swamps it. Check at another point.",
        "Burada hiçbir adım boyu eğimi yeterince iyi ölçmüyor: fonksiyon sıçrıyor ya da "
        "yuvarlama baskın. Başka bir noktada denetleyin.",
    ),
    "check_not_repeatable": (
        "The function is not repeatable: the same input gave different results. Fix its random "
        "seed, or call model.eval().",
        "Fonksiyon tekrarlanabilir değil: aynı girdi farklı sonuçlar verdi. Rastgele tohumunu "
        "sabitleyin ya da model.eval() çağırın.",
    ),
    "check_directions": (
        "Checking every element would be slow, so random directions were checked.",
        "Her elemanı denetlemek yavaş olacağından rastgele yönler denetlendi.",
    ),
    "check_more": (
        "The table shows the worst {shown} of {total} inputs.",
        "Tablo {total} girdinin en kötü {shown} tanesini gösteriyor.",
    ),
    "nan_forward": (
        "the forward pass stops being finite at {operation}({inputs}) = {result}",
        "ileri besleme {operation}({inputs}) = {result} işleminde sonlu olmaktan çıkıyor",
    ),
    "nan_backward": (
        "the backward pass stops being finite at {operation}({inputs}), whose rule gives {result}",
        "geri yayılım, kuralı {result} veren {operation}({inputs}) işleminde sonlu olmaktan "
        "çıkıyor",
    ),
    "nan_input": (
        "{operation} was not finite to begin with: {result}",
        "{operation} baştan sonlu değildi: {result}",
    ),
    # graph and minimize
    "variable": ("variable", "değişken"),
    "graph_hint": (
        "For the picture, add -o graph.svg; to step through it, -o graph.html.",
        "Resim için -o cizge.svg, adım adım izlemek için -o cizge.html ekleyin.",
    ),
    "best_input": ("Best input: {point}", "En iyi girdi: {point}"),
    "cost_there": ("Cost there: {value:.10g}", "Oradaki maliyet: {value:.10g}"),
    "value_there": ("Value there: {value:.10g}", "Oradaki değer: {value:.10g}"),
    "status_converged": (
        "Status: converged. It is flat here and no point nearby is better; one far away may be.",
        "Durum: yakınsadı. Eğim sıfır ve yakında daha iyi bir nokta yok; uzakta olabilir.",
    ),
    "status_at_bound": (
        "Status: at bound. The slope points out of the bounds.",
        "Durum: sınırda. Eğim sınırların dışını gösteriyor.",
    ),
    "status_stationary": (
        "Status: stationary. It is flat here, but this is no minimum: try another start.",
        "Durum: durağan. Eğim sıfır, ama burası bir minimum değil: başka bir başlangıç deneyin.",
    ),
    "status_stationary_max": (
        "Status: stationary. It is flat here, but this is no maximum: try another start.",
        "Durum: durağan. Eğim sıfır, ama burası bir maksimum değil: başka bir başlangıç deneyin.",
    ),
    "status_step_limit": (
        "Status: step limit. The slope is still above 1e-6: try more --steps or another --lr.",
        "Durum: adım sınırı. Eğim hâlâ 1e-6'nın üstünde: daha çok adım (--steps) ya da başka "
        "bir oran (--lr) deneyin.",
    ),
    "status_overshooting": (
        "Status: step limit. It ended worse than it began, so the steps overshoot: try a "
        "smaller --lr.",
        "Durum: adım sınırı. Başladığından daha kötü bir yerde bitti, yani adımlar hedefi "
        "aşıyor: daha küçük bir --lr deneyin.",
    ),
    "status_diverged": (
        "Status: diverged. The next step was not finite: try a smaller --lr, or --bounds.",
        "Durum: ıraksadı. Sonraki adım sonlu değildi: daha küçük bir --lr ya da --bounds deneyin.",
    ),
    # train
    "stage": ("stage", "aşama"),
    "column": ("column", "sütun"),
    "unnamed_column": ("column {position}", "sütun {position}"),
    "read_as": ("read as", "nasıl okundu"),
    "kind_yes_no": ("yes/no", "evet/hayır"),
    "kind_number": ("number", "sayı"),
    "kind_category": ("category", "kategori"),
    "kind_list": ("tick boxes", "onay kutuları"),
    "kind_target": ("the target", "hedef"),
    "kind_group": ("left out: the group", "kullanılmadı: grup"),
    "kind_ignore": ("left out, as asked", "kullanılmadı: istek üzerine"),
    "kind_email": ("left out: e-mail addresses", "kullanılmadı: e-posta adresi"),
    "kind_timestamp": ("left out: dates or times", "kullanılmadı: tarih ya da saat"),
    "kind_name": ("left out: names", "kullanılmadı: ad"),
    "kind_address": ("left out: addresses", "kullanılmadı: adres"),
    "kind_identifier": (
        "left out: row, ID or phone numbers",
        "kullanılmadı: sıra, kimlik ya da telefon no",
    ),
    "kind_text": ("left out: free text", "kullanılmadı: serbest metin"),
    "kind_constant": ("left out: tells no rows apart", "kullanılmadı: satırları ayırt etmiyor"),
    "task_binary": (
        'Predicting "{name}", one of two answers: {classes}.',
        'Tahmin edilen: "{name}", iki yanıttan biri: {classes}.',
    ),
    "task_multiclass": (
        'Predicting "{name}", one of: {classes}.',
        'Tahmin edilen: "{name}", şunlardan biri: {classes}.',
    ),
    "task_regression": ('Predicting "{name}", a number.', 'Tahmin edilen: "{name}", bir sayı.'),
    "rows_used": (
        "Rows used: {rows}. Skipped for having no target: {skipped}.",
        "Kullanılan satır: {rows}. Hedefi boş olduğu için atlanan: {skipped}.",
    ),
    "rows_grouped": (
        'By "{name}" they come from {people} people; no one\'s rows were split between training '
        "and scoring.",
        '"{name}" sütununa göre {people} kişi var; kimsenin satırları eğitim ile puanlama '
        "arasında bölünmedi.",
    ),
    "no_score": (
        "There is no score: that takes rows from at least {fewest} people. The model was "
        "trained on all rows, and nothing shows how well it predicts.",
        "Puan yok: bunun için en az {fewest} kişinin satırı gerekir. Model bütün satırlarla "
        "eğitildi; ne kadar iyi tahmin ettiği bilinmiyor.",
    ),
    "held_out": ("on rows never seen", "hiç görülmemiş satırlarda"),
    "model": ("model", "model"),
    "baseline": ("baseline (ignores the answers)", "taban (yanıtlara bakmadan)"),
    "accuracy": ("accuracy", "doğruluk"),
    "log_loss": ("log loss (lower is better)", "log kaybı (düşük olan iyi)"),
    "rmse": ("RMSE (lower is better)", "RMSE (düşük olan iyi)"),
    "mae": ("MAE (lower is better)", "MAE (düşük olan iyi)"),
    "learned": (
        "The model beats the baseline by more than two standard errors.",
        "Model tabandan belirgin biçimde iyi: fark iki standart hatayı aşıyor.",
    ),
    "learned_nothing": (
        "The model is not better than the baseline by two standard errors: as far as these rows "
        "show, it learned nothing. Do not rely on its predictions.",
        "Modelin tabana üstünlüğü iki standart hatayı bulmuyor: bu satırlara göre hiçbir şey "
        "öğrenmedi. Tahminlerine güvenmeyin.",
    ),
    "question": ("question", "soru"),
    "rise_if_shuffled": ("rise in loss if shuffled", "karıştırılınca kayıptaki artış"),
    "matters": ("matters", "önemli mi"),
    "unclear": ("unclear", "belirsiz"),
    "model_hint": (
        "Nothing was saved. To keep the model, add -o model.safetensors.",
        "Hiçbir şey kaydedilmedi. Modeli saklamak için -o model.safetensors ekleyin.",
    ),
    # predict
    "row": ("Row", "Satır"),
    "probability": ("Probability", "Olasılık"),
    "spread": ("Spread", "Yayılım"),
    "unseen": ("Unseen answers", "Görülmemiş yanıtlar"),
    "rows_shown": (
        "These are the first {shown} of {rows} rows.",
        "{rows} satırın ilk {shown} tanesi gösterildi.",
    ),
    "ranked_by": (
        'Rows are ranked by the probability of "{answer}" (train\'s --yes changes that). The '
        "spread is how much the five networks disagree.",
        'Satırlar "{answer}" olasılığına göre sıralandı (train komutundaki --yes bunu '
        "değiştirir). Yayılım, beş ağın birbirinden ne kadar ayrıldığıdır.",
    ),
    "rows_unseen": (
        "Rows with answers that training never saw: {count}. Trust those less.",
        "Eğitimde görülmemiş yanıtlar içeren satır: {count}. Bunlara daha az güvenin.",
    ),
    "table_hint": (
        "To save all rows, add -o ranked.csv or -o ranked.xlsx.",
        "Bütün satırları kaydetmek için -o sirali.csv ya da -o sirali.xlsx ekleyin.",
    ),
}
