import html
import re
import sys
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pytest
from cases import scalar_network
from scipy.special import expit

import tinygrad_tr as tg
from tinygrad_tr import Value, losses, metrics, nn, optim, viz
from tinygrad_tr.training import survey
from tinygrad_tr.viz.plots import render
from tinygrad_tr.viz.surface import Bowl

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
    assert "99919 nodes farther from the result are left out (…)." in texts(viz.graph(y).render())
    assert len(page := viz.walkthrough(y).source) < 500_000 and "99919 nodes" in page


def test_a_still_picture_keeps_the_parameters_and_a_far_nan(renderer):
    cost, weights = scalar_network()
    assert {w.label for w in weights} <= set(texts(viz.graph(cost).render()))
    with np.errstate(all="ignore"):
        y = Value(-1, "x").log()
    for _ in range(200):
        y = y + 1
    [marked] = [line for line in viz.graph(y).source.splitlines() if "starts here" in line]
    assert "log(x)" in marked


def test_layers_and_losses_are_boxes_and_large_tensors_heat_maps(renderer):
    x = np.random.default_rng(0).normal(size=(16, 4))
    cost = losses.CrossEntropy()(nn.MLP([4, 8, 8, 3])(x), np.arange(16) % 3)
    shown = texts(viz.graph(cost).render())
    titles = [text.split(" = ")[1].split("(")[0] for text in shown if re.match(r"v\S+ = ", text)]
    assert sorted(titles) == ["CrossEntropy", "Linear", "Linear", "Linear", "relu", "relu"]
    assert "MLP" in shown and f"±{abs(x).max():.4g}" in shown
    assert any("exp(" in text for text in texts(viz.graph(cost, boxes=False).render()))


def test_a_wrong_rule_is_marked_with_both_slopes_even_inside_a_box(renderer):
    class Cubed(nn.Module):
        def forward(self, x):
            return 2 * tg.primitive(lambda x: x**3, lambda g, out, x: g * x**2, name="cube")(x)

    y = Cubed()(Value(2)).sin()
    assert {"wrong rule: it gives 4", "finite differences: 12"} <= set(texts(viz.graph(y).render()))
    assert "gives 4 where finite differences give 12" in viz.walkthrough(y).source
    forgetful = tg.primitive(np.square, lambda g, out, x: 2 * x, name="square")(Value(2))
    assert (
        "gradient of 2, it gives 4 where finite differences give 8"
        in viz.walkthrough(forgetful).source
    )
    right = tg.primitive(np.sinh, lambda g, out, x: g * np.cosh(x), name="sinh")
    page = viz.walkthrough(right(Value(2, "x"))).source
    assert "cosh(x)" in page and "rule is wrong" not in page


class Other(nn.Module):
    def __init__(self, f):
        self.b, self.a, self.f = nn.Linear(3, 3), nn.Linear(3, 3), f

    def forward(self, x):
        return self.f(self.a, self.b, x)


@pytest.mark.parametrize(
    "f",
    [
        lambda a, b, x: b(h := a(x).tanh()) + h,
        lambda a, b, x: b(a(a(x).tanh())),
        lambda a, b, x: a(x) * b(x),
        lambda a, b, x: b(a(x[:, [[0, 1, 2], [1, 2, 0]]]).sum(1)),
        lambda a, b, x: b(a(x)[:, ::-1]),
        lambda a, b, x: x @ a.weight.T,
    ],
)
def test_only_a_chain_of_layers_is_drawn_as_one(f):
    with pytest.raises(ValueError, match=r"viz\.graph"):
        viz.network(Other(f))


def test_a_network_is_drawn_in_the_order_in_which_it_runs():
    model = Other(lambda a, b, x: b(a(x).relu()).softmax())
    model.a.requires_grad = False
    assert "a.weight (3×3) → b.weight (3×3)" in viz.network(model).source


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


@pytest.mark.parametrize("lr", [0.1, 1, 100])
@pytest.mark.parametrize("loss", survey.LOSSES)
@pytest.mark.parametrize("optimizer", survey.OPTIMIZERS)
def test_the_balls_height_is_the_error_in_every_frame(lr, loss, optimizer):
    recipe = survey.Recipe(2000, lr, loss=loss, optimizer=optimizer)
    run = survey.train(recipe, keep=survey.spread(2000, 30))
    (x, y), errors = nn.survey_data(), []
    for w in run.weights.values():
        errors.append(abs(expit(expit(x @ w["syn0"]) @ w["syn1"]) - y).mean())
    surface = Bowl(run.model, run.weights, x, y)
    assert surface.path[:, 2] == pytest.approx(errors, rel=1e-9)
    assert surface.heights(surface.along, [0])[0] == pytest.approx(errors, rel=1e-9)


def test_the_drawn_ball_lies_on_the_drawn_path():
    net, (x, y) = nn.SurveyNet(), nn.survey_data()
    descent = optim.GD(net.parameters(), 4)
    history = tg.fit(net, losses.MSE(), descent, x, y, 900, keep=range(901))
    final = net.syn0.data.copy()
    path, _, ball = (np.transpose(t.get_data_3d()) for t in viz.bowl(net, history, x, y, 172).lines)
    assert path[0] == pytest.approx([0, 0, 0.496410031903])
    assert path[-1] == pytest.approx([1, 0, metrics.mae(net(x), y)])
    assert (net.syn0.data == final).all() and np.isclose(path, ball).all(1).any()
    then = survey.with_weights(net, history.weights[172])
    assert ball[0, 2] == pytest.approx(metrics.mae(then(x), y))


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
    assert heights[[0, -1]] == pytest.approx([history.loss[0], loss(model(x), [0, 1, 2, 0]).item()])


def test_a_notebook_gets_a_still_picture_and_a_bar_of_its_own(renderer, monkeypatch, capsys):
    shown = viz.walkthrough(Value(2) * 3)._repr_html_()
    assert re.search(r'</iframe>.*<img src="data:image/png.*max-width: 100%', shown)
    outputs = []

    class Handle:
        def display(self, bundle, raw):
            outputs.append(bundle["text/html"])

        def update(self, bundle, raw):
            outputs[-1] += "|" + bundle["text/html"]

    shell = SimpleNamespace(kernel=1)
    monkeypatch.setitem(sys.modules, "IPython", SimpleNamespace(get_ipython=lambda: shell))
    monkeypatch.setitem(sys.modules, "IPython.display", SimpleNamespace(DisplayHandle=Handle))
    net = nn.SurveyNet()
    tg.fit(net, losses.MSE(), optim.GD(net.parameters(), 1), *nn.survey_data(), 9, progress=True)
    [bar] = outputs
    assert bar.startswith('<progress value="1" max="9">') and bar.endswith("|")
    assert capsys.readouterr().err == ""
