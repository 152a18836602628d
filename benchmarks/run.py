"""All benchmarks, or the named ones: python benchmarks/run.py [fixed drawn ...]."""

import argparse

import agreement
import eager
import own
import playground
import surveys
import tools
import training

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("names", nargs="*")
parser.add_argument("--seed", type=int, help="for the drawn networks; by default a fresh one")
parser.add_argument("--surveys", help="a folder with the three surveys that surveys.py names")
options = parser.parse_args()

BENCHMARKS = {
    "processes": eager.processes,
    "scalars": eager.scalars,
    "written-out": eager.written_out,
    "fixed": training.fixed,
    "torch-compile": training.torch_compile,
    "drawn": lambda: training.drawn(options.seed),
    "own": lambda: own.through_fit(options.seed),
    "calls": lambda: own.call_by_call(options.seed),
    "growth": own.growth,
    "playground": playground.redrawing,
    "choice": training.choice,
    "scaling": tools.scaling,
    "pytorch": agreement.pytorch,
    "layers": agreement.layers,
    "grid-search": agreement.grid_search,
    "digits": agreement.digits,
    "spreadsheets": lambda: surveys.against_scikit_learn(options.surveys),
    "noise": surveys.noise,
    "reading": surveys.reading,
}
if not set(options.names) <= set(BENCHMARKS):
    parser.error(f"choose from {', '.join(BENCHMARKS)}")
for name in options.names or BENCHMARKS:
    BENCHMARKS[name]()
