"""A network as neurons and synapses."""

import itertools
from collections.abc import Sequence

import numpy as np

from .. import nn
from ..locales import say
from .picture import Picture, digraph, escape, stroke
from .subgraph import number

_MOST_NEURONS = 12  # in a layer


def network(
    model: nn.Module,
    inputs: Sequence[str] | None = None,
    outputs: Sequence[str] | None = None,
    largest: float | None = None,
) -> Picture:
    """Draw a model's weight matrices in order: thickness is size, colour and dashes are sign.

    `inputs` and `outputs` name those neurons. The weight `largest` gets the thickest line.

    >>> network(nn.SurveyNet()).source.count("tooltip")
    16
    """
    weights = {name: p.array for name, p in model.named_parameters() if p.ndim == 2}
    shapes = [w.shape for w in weights.values()]
    if not shapes or any(a[1] != b[0] for a, b in itertools.pairwise(shapes)):
        raise ValueError(f"the model's weight matrices do not form a chain of layers: {shapes}")
    sizes = [shapes[0][0], *(shape[1] for shape in shapes)]
    if isinstance(model, nn.SurveyNet) and sizes[0] == 3:
        inputs = [say(f"question_{i}") for i in range(3)] if inputs is None else inputs
        outputs = [say("buys")] if outputs is None else outputs
    names = {0: inputs, len(shapes): [outputs] if isinstance(outputs, str) else outputs}
    for layer, given in names.items():
        if given is not None and len(given) != sizes[layer]:
            raise ValueError(f"got {len(given)} names for a layer of {sizes[layer]} neurons")

    shown = [w[:_MOST_NEURONS, :_MOST_NEURONS] for w in weights.values()]
    largest = largest or max(np.abs(w[np.isfinite(w)]).max(initial=0) for w in shown)
    legend = [say("legend_weights"), say("legend_thickest", weight=number(largest))]
    legend += [" → ".join(f"{name} ({m}×{n})" for name, (m, n) in zip(weights, shapes))]
    if hidden := sum(max(0, size - _MOST_NEURONS) for size in sizes):
        legend.append(say("neurons_left_out", count=hidden, shown=_MOST_NEURONS))
    dot = digraph(legend, rankdir="LR", ranksep="1.3", nodesep="0.15", splines="line")
    for layer, size in enumerate(sizes):
        for i in range(min(size, _MOST_NEURONS)):
            given = names.get(layer)
            label, shape = (f"{i + 1}", "circle") if given is None else (given[i], "box")
            style = {"shape": shape, "style": "filled,rounded", "fillcolor": "#eef1f5"}
            dot.node(f"n{layer}_{i}", f"<{escape(label)}>", **style)
        with dot.subgraph(graph_attr={"rank": "same"}) as column:  # unseen edges keep the order
            for i in range(1, min(size, _MOST_NEURONS)):
                column.edge(f"n{layer}_{i - 1}", f"n{layer}_{i}", style="invis")
    for layer, w in enumerate(shown):
        for (i, j), weight in np.ndenumerate(w):
            ends = f"n{layer}_{i}:e", f"n{layer + 1}_{j}:w"
            dot.edge(*ends, arrowhead="none", tooltip=number(weight), **stroke(weight, largest))
    return Picture(dot.source)
