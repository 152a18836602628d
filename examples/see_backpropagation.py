"""Draw one neuron's backward pass, and write a page that steps through it."""

from tinygrad_tr import Value, viz

x = Value(2, "x", requires_grad=False)
w, b = Value(-0.5, "w"), Value(1.5, "b")
cost = ((w * x + b).sigmoid() - 1) ** 2
cost.label = "cost"

cost.backward()
print(f"slope along w: {w.grad:.4f}, along b: {b.grad:.4f}")
viz.graph(cost).save("neuron.svg")
viz.walkthrough(cost).save("neuron.html")
print("Open neuron.svg and neuron.html in a browser.")
