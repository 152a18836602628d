"""A variational autoencoder (Kingma and Welling, 2014) on scikit-learn's digits, black or white."""

import numpy as np
from sklearn.datasets import load_digits

import tinygrad_tr as tg
from tinygrad_tr import losses, nn, optim

pixels = np.random.default_rng(0).permutation(load_digits().data > 8) * 1.0
test, train = np.split(pixels, [357])
surprise = losses.BinaryCrossEntropyWithLogits("none")


class Autoencoder(nn.Module):
    def __init__(self):
        self.encode, self.decode, self.noise = nn.MLP([64, 32, 8]), nn.MLP([4, 32, 64]), nn.Noise()

    def forward(self, x):
        mean, log_var = np.split(self.encode(x), 2, axis=1)
        z = mean + np.exp(log_var / 2) * self.noise.normal(mean.shape)
        return self.decode(z), mean, log_var


def bound(output, x):
    """An upper bound on each image's negative log-likelihood, in nats."""
    logits, mean, log_var = output
    divergence = (mean**2 + np.exp(log_var) - 1 - log_var).sum(1) / 2
    return surprise(logits, x).sum(1) + divergence


model = Autoencoder()
descent = optim.Adam(model.parameters(), optim.cosine_decay(0.01, 4500), batch_size=32)
tg.fit(model, bound, descent, train, train, epochs=100)

ours = bound(model(test), test).mean().item()
shares = train.mean(0).clip(0.001, 0.999)
independent = -np.log(np.where(test, shares, 1 - shares)).sum(1).mean()
dreams = model.decode(model.noise.normal((6, 4))).data.reshape(6, 8, 8)
print(
    "\n".join("  ".join("".join(".#"[int(p > 0)] for p in d[i]) for d in dreams) for i in range(8))
)
print(f"bound on new digits: {ours:.1f} nats, against {independent:.1f} for independent pixels")
assert ours < 0.85 * independent
