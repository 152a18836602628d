"""A Gaussian process finds the noise in generated points, by climbing its marginal likelihood."""

import numpy as np

import tinygrad_tr as tg

random = np.random.default_rng(0)
x = random.uniform(-3, 3, 80)
y = np.sin(2 * x) + 0.1 * random.normal(size=len(x))


def kernel(logs, a, b):
    height, length, _ = np.exp(logs)
    return height**2 * np.exp(-((np.subtract.outer(a, b) / length) ** 2) / 2)


def covariance(logs):
    return kernel(logs, x, x) + np.exp(2 * logs[2]) * np.eye(len(x))


def surprise(logs):
    """The negative log marginal likelihood for each point, less a constant."""
    factor = np.linalg.cholesky(covariance(logs))
    whitened = np.linalg.solve(factor, y)
    return (whitened @ whitened / 2 + np.log(np.diag(factor)).sum()) / len(x)


logs = tg.minimize(surprise, [0, -0.5, -1], lr=0.3, steps=800, momentum=0.8).x
new = np.linspace(-2.5, 2.5, 200)
error = abs(kernel(logs, new, x) @ np.linalg.solve(covariance(logs), y) - np.sin(2 * new)).max()
print("height: {:.2f}, length: {:.2f}, noise: {:.3f}".format(*np.exp(logs)))
print(f"the mean is within {error:.2f} of the true curve")
assert abs(np.exp(logs[2]) - 0.1) < 0.02 and error < 0.15
