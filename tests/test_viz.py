import html
import re
import sys
from xml.etree import ElementTree

import numpy as np
import pytest

import tinygrad_tr as tg
from tinygrad_tr import Value, losses, metrics, nn, optim, viz
from tinygrad_tr.viz.plots import render

LABELS = [
    r"\nabla L",
    r"\N \\",
    "<a> & <b>",
    "|x|",
    "a:b",
    '"q"',
    "ağırlık",
    "</script>",
    "$x",
    "{a}",
]


def texts(svg):
    return [
        "".join(e.itertext()).strip() for e in ElementTree.fromstring(svg).iterfind(".//{*}text")
    ]


@pytest.mark.parametrize("label", LABELS)
def test_labels_show_as_typed(label, renderer, capfd):
    y = Value(2, label) * 3
    assert label in texts(viz.graph(y).render())
    assert label in texts(viz.network(nn.Linear(1, 1), inputs=[label]).render())
    page = viz.walkthrough(y).source
    assert page.count("</script>") == 1 and label in html.unescape(page)
    assert capfd.readouterr() == ("", "")


def test_labels_in_plots_are_not_mathematics():
    axes = viz.contour(
        lambda p: p @ p, {r"$\bad$": [[1, 1], [0, 0]], "_x": [[0, 1]]}, names=("$x", "$^$")
    )
    assert render(axes, "png").startswith(b"\x89PNG") and len(axes.get_legend().get_texts()) == 2


def test_a_picture_shows_what_the_forward_pass_saw(renderer):
    x = Value(3, "x")
    y = x * x
    x.data = 100
    shown = texts((picture := viz.graph(y)).render())
    assert {"3", "6", "9"} <= set(shown) and "100" not in shown and shown.count("∂ = 3") == 2
    assert picture.source.count("->") == 2 and x.grad == 0


def test_sign_is_not_told_by_colour_alone():
    edges = re.findall(r"->.*", viz.graph(Value(1) - Value(2)).source)
    assert ["dashed" in edge for edge in edges] == [False, True]


def test_nan_is_marked_where_it_starts():
    with np.errstate(all="ignore"):
        source = viz.graph((Value(-1, "x").log() + 1) * 2).source
    [marked] = [line for line in source.splitlines() if "starts here" in line]
    assert "log(x)" in marked


def test_a_huge_graph_is_bounded(renderer):
    y = Value(np.ones((50, 50)))
    for _ in range(99_999):
        y = y[0, 0] if y.shape else y + 1
    assert "99920 nodes farther from the result are left out (…)." in texts(viz.graph(y).render())
    assert len(viz.walkthrough(y).source) < 500_000


@pytest.mark.parametrize(
    ("name", "start"),
    [("g.svg", b"<?xml"), ("g.PNG", b"\x89PNG"), ("g.pdf", b"%PDF"), ("g.dot", b"digraph")],
)
def test_formats(name, start, tmp_path, renderer):
    viz.graph(nn.MLP([3, 9, 1])(np.ones((2, 3)))).save(tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(start)


def test_without_the_renderer_dot_still_works(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    (picture := viz.graph(Value(1) + 1)).save(tmp_path / "g.dot")
    with pytest.raises(ImportError, match=r"pip install.*pygraphviz"):
        picture.save(tmp_path / "g.svg")


def test_the_ball_lies_on_the_real_error():
    net, (x, y) = nn.SurveyNet(), nn.survey_data()
    history = tg.fit(
        net, losses.MSE(), optim.GD(net.parameters(), 4), x, y, 900, keep=[0, 200, 900]
    )
    final = net.syn0.data.copy()
    path, _, ball = (
        np.transpose(line.get_data_3d()) for line in viz.bowl(net, history, x, y, 200).lines
    )
    assert path[0] == pytest.approx([0, 0, 0.496410031903])
    assert path[-1] == pytest.approx([1, 1, metrics.mae(net(x), y)])
    assert (net.syn0.data == final).all()
    first, last = history.weights[0], history.weights[900]
    for share, (name, p) in zip(ball[0], net.named_parameters()):
        p.data = first[name] + share * (last[name] - first[name])
    assert ball[0, 2] == pytest.approx(metrics.mae(net(x), y))


def test_finite_difference_errors_fall_at_their_known_rates():
    one_sided, central = (line.get_xydata()[-10] for line in viz.step_sizes(np.exp, 0).lines)
    assert (one_sided[1], central[1]) == pytest.approx(
        (one_sided[0] / 2, central[0] ** 2 / 6), rel=0.01
    )


def test_another_models_bowl_is_its_own_loss():
    model, loss, x = nn.MLP([3, 4, 3]), losses.CrossEntropy(), nn.survey_data()[0]
    history = tg.fit(
        model, loss, optim.GD(model.parameters(), 1), x, [0, 1, 2, 0], 50, keep=[0, 50]
    )
    heights = viz.bowl(model, history, x, [0, 1, 2, 0]).lines[0].get_data_3d()[2]
    assert heights == pytest.approx([history.loss[0], loss(model(x), [0, 1, 2, 0]).item()])
