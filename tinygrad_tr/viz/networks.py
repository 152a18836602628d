"""A network as neurons and synapses."""

import contextlib
from collections.abc import Sequence

import numpy as np

from .. import nn
from ..engine import Array, Value, ancestors, switch
from ..engine import operations as ops
from ..engine.notes import REARRANGING
from ..locales import say
from ..nn.module import copy_of
from .picture import Picture, digraph, escape, stroke
from .tensors import largest, number

MOST_NEURONS = 12  # in a layer


def network(
    model: nn.Module, inputs: Sequence[str] | None = None, outputs: Sequence[str] | None = None
) -> Picture:
    """Draw a model's weight matrices in order: thickness is size, colour and dashes are sign.

    The model is run once, on a copy, to see that it is such a chain of layers.
    `inputs` and `outputs` name those neurons.

    >>> network(nn.SurveyNet()).source.count("tooltip")
    16
    """
    weights = _layers(model)
    shapes = [w.shape for w in weights.values()]
    sizes = [shapes[0][0], *(shape[1] for shape in shapes)]
    if isinstance(model, nn.SurveyNet) and sizes[0] == 3:
        inputs = [say(f"question_{i}") for i in range(3)] if inputs is None else inputs
        outputs = [say("buys")] if outputs is None else outputs
    names = {0: inputs, len(shapes): [outputs] if isinstance(outputs, str) else outputs}
    for layer, given in names.items():
        if given is not None and len(given) != sizes[layer]:
            raise ValueError(f"got {len(given)} names for a layer of {sizes[layer]} neurons")

    shown = [w[:MOST_NEURONS, :MOST_NEURONS] for w in weights.values()]
    thickest = max(map(largest, shown))
    legend = [say("legend_weights"), say("legend_thickest", weight=number(thickest))]
    legend += [" → ".join(f"{name} ({m}×{n})" for name, (m, n) in zip(weights, shapes))]
    if hidden := sum(max(0, size - MOST_NEURONS) for size in sizes):
        legend.append(say("neurons_left_out", count=hidden, shown=MOST_NEURONS))
    dot = digraph(legend, rankdir="LR", splines="line", ranksep="1.3", nodesep="0.15")
    for layer, size in enumerate(sizes):
        for i in range(min(size, MOST_NEURONS)):
            given = names.get(layer)
            label, shape = (f"{i + 1}", "circle") if given is None else (given[i], "box")
            style = {"shape": shape, "style": "filled,rounded", "fillcolor": "#eef1f5"}
            dot.node(f"n{layer}_{i}", f"<{escape(label)}>", **style)
        with dot.subgraph(graph_attr={"rank": "same"}) as column:  # unseen edges keep the order
            for i in range(1, min(size, MOST_NEURONS)):
                column.edge(f"n{layer}_{i - 1}", f"n{layer}_{i}", style="invis")
    for layer, w in enumerate(shown):
        for (i, j), weight in np.ndenumerate(w):
            ends = f"n{layer}_{i}:e", f"n{layer + 1}_{j}:w"
            dot.edge(*ends, arrowhead="none", tooltip=number(weight), **stroke(weight, thickest))
    return Picture(dot.source)


def _layers(model: nn.Module) -> dict[str, Array]:
    """The weight matrices in the order in which one row passes through them."""
    model = copy_of(model).eval()
    names = {leaf: name for name, leaf in model.named_values() if leaf.ndim == 2}
    for leaf in names:
        leaf.requires_grad = True
    for width in dict.fromkeys(leaf.shape[0] for leaf in names):
        # A model of another kind may fail on such a row in any way.
        with contextlib.suppress(Exception), switch(grad=True), np.errstate(all="ignore"):
            chain = _chain(row := Value(np.ones((1, width))), model(row))
            if chain and len(set(chain)) == len(chain):
                return {names[weight]: weight.array for weight in chain}
    raise ValueError(
        "this model is no plain chain of layers, each of them x @ weight, so neurons and lines "
        "would not show it: draw it with viz.graph(model(x))"
    )


def _chain(row: Value, output: Value) -> list[Value] | None:
    """The matrices that `row` is multiplied by, if nothing skips one or moves the neurons about."""
    depth, chain = {row: 0}, list[Value]()
    for node in ancestors(output):
        if not (depths := {depth[x] for x in node.inputs if x in depth}):
            continue
        moved = node.op in {*REARRANGING, ops.join} and np.size(node.seen[0]) > 1
        if depths != {len(chain)} or (moved and node is not output):
            return None
        if node.op is ops.matmul:
            if (weight := node.inputs[1]) is None or weight.op or weight in depth:
                return None
            chain.append(weight)
        depth[node] = len(chain)
    return chain if chain and output in depth and output.size == chain[-1].shape[1] else None
