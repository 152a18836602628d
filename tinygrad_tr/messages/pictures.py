"""What pictures and pages say."""

PICTURES = {
    # Graphs
    "value": ("value", "değer"),
    "gradient": ("gradient", "gradyan"),
    "input": ("input", "girdi"),
    "result": ("result", "sonuç"),
    "largest": ("max", "en çok"),
    "mean": ("mean", "ortalama"),
    "smallest": ("min", "en az"),
    "array": ("array {shape}", "dizi {shape}"),
    "legend_edges": (
        "An edge's thickness is the gradient that flows back: solid blue +, dashed orange −.",
        "Kenarın kalınlığı geri akan gradyandır: düz mavi +, kesikli turuncu −.",
    ),
    "legend_local": ("∂ is the local derivative.", "∂ yerel türevdir."),
    "legend_norm": (
        "‖∇‖ is its norm; grey means mixed signs, or no gradient.",
        "‖∇‖ onun normudur; gri, işaretler karışık ya da gradyan yok demektir.",
    ),
    "legend_sum": (
        "The gradients are those of the sum of the result's elements.",
        "Gradyanlar, sonucun elemanlarının toplamına göredir.",
    ),
    "legend_nan": (
        "Dotted red: the gradient is NaN or ∞.",
        "Noktalı kırmızı: gradyan NaN ya da ∞.",
    ),
    "left_out": (
        "{count} nodes farther from the result are left out (…).",
        "Sonuca daha uzak olan {count} düğüm gösterilmedi (…).",
    ),
    "nan_starts_forward": ("NaN or ∞ starts here", "NaN ya da ∞ burada başlıyor"),
    "nan_starts_backward": ("its rule gives NaN or ∞", "türev kuralı NaN ya da ∞ veriyor"),
    # Networks
    "legend_weights": (
        "Thickness is a weight's size: solid blue +, dashed orange −.",
        "Kalınlık ağırlığın büyüklüğüdür: düz mavi +, kesikli turuncu −.",
    ),
    "legend_thickest": ("Full thickness: {weight}.", "Tam kalınlık: {weight}."),
    "neurons_left_out": (
        "Each layer shows its first {shown} neurons; {count} are left out.",
        "Her katmanın ilk {shown} nöronu çizildi; {count} nöron gösterilmedi.",
    ),
    "question_0": ("Owns a cat", "Kedisi var"),
    "question_1": ("Drinks imported beer", "İthal bira içiyor"),
    "question_2": ("Visited the website", "Web sitesini gezdi"),
    "buys": ("Buys", "Satın alır"),
    # Plots
    "epoch": ("epoch", "dönem"),
    "cost": ("cost", "maliyet"),
    "training": ("training", "eğitim"),
    "validation": ("validation", "doğrulama"),
    "steps": ("steps", "adımlar"),
    "start": ("start", "başlangıç"),
    "end": ("end", "bitiş"),
    "contour_title": (
        "Contours of the cost (■ start, ★ end)",
        "Maliyetin eş yükselti eğrileri (■ başlangıç, ★ bitiş)",
    ),
    "plot_diverged": (
        "Diverged: the next step was not finite",
        "Iraksadı: sonraki adım sonlu değildi",
    ),
    "one_sided": ("one-sided difference", "tek yönlü sonlu fark"),
    "central": ("central difference", "merkezî sonlu fark"),
    "step_size": ("step size h", "adım boyu h"),
    "difference_error": ("|numeric − analytic|", "|sayısal − analitik|"),
    "step_sizes_title": (
        "Finite differences along {name} (an exact hit is drawn at 1e-18)",
        "{name} yönünde sonlu farklar (tam isabet 1e-18'de çizilir)",
    ),
    "mean_absolute_error": ("mean absolute error", "ortalama mutlak hata"),
    "bowl_title": (
        "A slice of the error; the path is a projection, exact at its ends",
        "Hatanın bir kesiti; yol bir izdüşümdür, iki ucu kesindir",
    ),
    "bowl_axis": ("{name}: first (0) to last (1)", "{name}: ilk (0), son (1)"),
    "bowl_layers_0": ("first layer", "ilk katman"),
    "bowl_layers_1": ("later layers", "sonraki katmanlar"),
    "bowl_path": ("path", "yol"),
    "bowl_error": ("error {error:.3g}", "hata {error:.3g}"),
    # The walkthrough
    "walkthrough_title": ("Backpropagation, step by step", "Adım adım geri yayılım"),
    "walkthrough_intro": (
        "Values go forward, then gradients come back. Use the buttons, the slider or the "
        "arrow keys.",
        "Değerler ileri gider, sonra gradyanlar geri döner. Düğmeleri, sürgüyü ya da ok "
        "tuşlarını kullanın.",
    ),
    "back": ("Back", "Geri"),
    "next": ("Next", "İleri"),
    "forward": ("Forward", "İleri besleme"),
    "backward": ("Backward", "Geri yayılım"),
    "given_input": ("Given; it needs no gradient.", "Verilen değer; gradyanı gerekmiyor."),
    "given_parameter": ("Given; we want its gradient.", "Verilen değer; gradyanını arıyoruz."),
    "seed_note": ("The result's slope along itself is 1.", "Sonucun kendisine göre türevi 1'dir."),
    "chain_rule": (
        "The chain rule: incoming gradient times local derivative.",
        "Zincir kuralı: gelen gradyan çarpı yerel türev.",
    ),
    "paths_meet": (
        "Paths meet here. Each brings incoming gradient times local derivative, and they add up.",
        "Yollar burada birleşiyor. Her biri gelen gradyan çarpı yerel türev getirir; "
        "hepsi toplanır.",
    ),
    "share": ("share", "pay"),
    "more_shares": ("{count} more", "{count} pay daha"),
    "from_left_out": ("from a node that is left out", "gösterilmeyen bir düğümden"),
    "summed_to": ("→ summed →", "→ toplanınca →"),
    "back_through": ("→ back through {operation} →", "→ {operation} işleminden geriye →"),
    # The survey's report
    "report_title": ("The cat-hygiene survey", "Kedi hijyeni anketi"),
    "report_intro": (
        "A pet shop asked four customers three questions, and whether they bought its cat litter, "
        "“Kedim Mis!”. A small network learned from their answers.",
        "Bir evcil hayvan mağazası dört müşterisine üç soru ile “Kedim Mis!” kedi kumunu alıp "
        "almadıklarını sordu. Küçük bir ağ bu yanıtlardan öğrendi.",
    ),
    "report_training": ("Training", "Eğitim"),
    "report_bowl": (
        "The ball is the network, and the yellow arrow beneath it is its error. The network has "
        "more weights than a picture has axes, so the bowl is a slice: each axis runs from one "
        "layer's first weights to its last.",
        "Top ağı, altındaki sarı ok da ağın hatasını gösterir. Ağın ağırlıkları bir resmin "
        "eksenlerinden çok olduğu için çanak bir kesittir: her eksen bir katmanın ilk "
        "ağırlıklarından son ağırlıklarına uzanır.",
    ),
    "report_frame": (
        "Step {step}: mean absolute error {error:.6f}",
        "Adım {step}: ortalama mutlak hata {error:.6f}",
    ),
    "report_walkthrough": (
        "This is one pass through the trained network.",
        "Bu, eğitilmiş ağdan bir geçiştir.",
    ),
    "report_check": ("Is the gradient right?", "Gradyan doğru mu?"),
    "report_check_intro": (
        "Each weight was nudged up and down, and the change in the cost was compared with what "
        "backpropagation says.",
        "Her ağırlık biraz artırılıp azaltıldı; maliyetteki değişim (sonlu fark) geri yayılımın "
        "sonucuyla karşılaştırıldı.",
    ),
    "report_prospects": ("Who else will buy?", "Başka kim satın alır?"),
    "report_prospects_intro": (
        "There are eight ways to answer. The range covers this network and {starts} more, each "
        "trained for {steps} steps from its own random start. Where it is narrow, the data decides "
        "the prediction; where it is wide, chance does.",
        "Sorular sekiz farklı biçimde yanıtlanabilir. Aralık, bu ağı ve her biri kendi rastgele "
        "başlangıcından {steps} adım eğitilmiş {starts} ağı kapsar. Dar olduğu yerde tahmini veri, "
        "geniş olduğu yerde şans belirler.",
    ),
    "this_network": ("This network", "Bu ağ"),
    "range_of_starts": ("Range over random starts", "Rastgele başlangıçlardaki aralık"),
    "in_the_survey": ("in the survey", "ankette var"),
    "not_in_the_survey": ("not in the survey", "ankette yok"),
    "report_caveat": (
        "All four customers visited the website, so the data says nothing about those who did "
        "not. That answer acts as a bias: its large weights do not show that the question matters.",
        "Dört müşterinin hepsi web sitesini gezdiği için veri, gezmeyenler hakkında bir şey "
        "söylemez. Bu yanıt kaydırma görevi görür: ağırlıklarının büyük olması sorunun önemli "
        "olduğunu göstermez.",
    ),
    "report_credit": (
        "The story is David Code's; the network is Andrew Trask's (2015).",
        "Öykü David Code'un, ağ Andrew Trask'ındır (2015).",
    ),
}
