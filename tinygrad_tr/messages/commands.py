"""What the commands print."""

COMMANDS = {
    "step": ("step", "adım"),
    "total": ("total", "toplam"),
    "parameter": ("parameter", "parametre"),
    "shape": ("shape", "boyut"),
    "count": ("count", "sayı"),
}
