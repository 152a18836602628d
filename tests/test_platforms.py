"""Other processors and systems, and installations that cannot compile."""

import re
import sys

import llvmlite
import llvmlite.binding as llvm
import numpy as np
import pytest
from numpy.testing import assert_allclose

import tinygrad_tr as tg
from tinygrad_tr import losses, nn, optim
from tinygrad_tr.cli import main
from tinygrad_tr.compiler import machine
from tinygrad_tr.compiler.program import Target

# On Windows, llvmlite's just-in-time compiler asks for ELF objects.
PLATFORMS = {
    "arm64-apple-macosx": Target("apple-m1", "+neon"),
    "x86_64-pc-windows-msvc-elf": Target("haswell", "+avx,+avx2,+fma"),
}
C_LIBRARY = r"(sin|cos|tan|atan|log|log1p|exp|pow|fmod|sincos|sincos_stret|memcpy|memset|bzero)f?"


class Everything(nn.Module):
    def __init__(self, dtype):
        self.letters = nn.Embedding(5, 9, seed=0, dtype=dtype)
        self.look = nn.Conv2d(1, 2, 2, seed=0, dtype=dtype)
        self.norm = nn.LayerNorm(8, dtype=dtype)
        self.net = nn.MLP([8, 19, 3], "gelu", seed=0, dtype=dtype, dropout=0.1)

    def forward(self, x):
        h = self.norm(self.look(self.letters(x).reshape(-1, 1, 3, 3)).reshape(-1, 8))
        h = np.sin(h) * np.cos(h) + np.arctan(h).relu() ** 1.5 + np.cumsum(h.sigmoid(), 1).log()
        return self.net(h + np.floor(h) + np.tan(h / 99))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("triple", PLATFORMS)
def test_code_for_another_platform(triple, dtype, monkeypatch):
    """Its text becomes that platform's object code, and gives the right numbers when run here."""
    here, assemble, listings = machine.host(), machine._assemble, []
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()

    def for_both(text, target, effort):
        there = llvm.Target.from_triple(triple).create_target_machine(*target, opt=effort, jit=True)
        listings.append(there.emit_assembly(llvm.parse_assembly(text, machine._context())))
        assert there.emit_object(llvm.parse_assembly(text, machine._context()))
        return assemble(text, here, effort)

    monkeypatch.setattr(machine, "host", lambda: PLATFORMS[triple])
    monkeypatch.setattr(machine, "_assemble", for_both)
    x, results = np.arange(12) % 5, []
    for compile in True, False:
        descent = optim.Adam((model := Everything(dtype)).parameters(), 0.01, 6, clip=1)
        history = tg.fit(model, losses.CrossEntropy(), descent, x, x % 3, 3, compile=compile)
        assert history.compiled == compile
        results.append(history.loss)
    assert_allclose(*results, rtol=1e-4 if dtype == "float32" else 1e-10)
    listing = "\n".join(listings)
    assert ("fmla." if "arm64" in triple else "vfmadd") in listing
    # A name that the process lacks, such as a compiler's stack probe, would crash it when called.
    called = re.findall(
        r"(?:\bbl\s+|movabsq\s+\$|callq\s+)_*([a-z]\w*)|\b_+(\w+)@GOTPAGE\b", listing
    )
    names = set(map("".join, called))
    assert names and not [name for name in names if not re.fullmatch(C_LIBRARY, name)]


@pytest.mark.parametrize(
    ("fault", "reason"),
    [("absent", "install it"), ("old", "0.44 or later, and this is 0.43.0"), ("broken", "no LLVM")],
)
def test_without_a_usable_llvmlite_it_trains_in_python(fault, reason, monkeypatch, capsys):
    class Broken:
        def find_spec(self, name, *rest):
            if name == "llvmlite.binding":
                raise OSError("no LLVM")

    if fault == "absent":
        monkeypatch.setitem(sys.modules, "llvmlite", None)
    elif fault == "old":
        monkeypatch.setattr(llvmlite, "__version__", "0.43.0")
    else:
        monkeypatch.delitem(sys.modules, "llvmlite.binding")
        monkeypatch.setattr(sys, "meta_path", [Broken(), *sys.meta_path])
    net, data = nn.SurveyNet(), nn.survey_data()
    arguments = net, losses.HalfSquaredError(), optim.GD(net.parameters(), 1), *data, 900
    assert reason in tg.fit(*arguments).reason
    with pytest.raises(tg.RecordingError, match=reason):
        tg.fit(*arguments, compile=True)
    square = tg.compile(lambda x: x * x)
    assert [square(np.array(3.0)) for _ in range(3)] == [9] * 3 and reason in square.reason
    assert main(["survey", "--steps", "900"]) == 0 and reason in capsys.readouterr().out
