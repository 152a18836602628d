"""A convolutional network on scikit-learn's 8 x 8 handwritten digits (Alpaydin and Kaynak, UCI)."""

import numpy as np
from sklearn.datasets import load_digits

import tinygrad_tr as tg
from tinygrad_tr import losses, metrics, nn, optim

x, y = load_digits(return_X_y=True)
images = x.reshape(-1, 1, 8, 8) / 16
test, train = np.split(np.random.default_rng(0).permutation(len(x)), [357])

model = nn.Sequential(
    nn.Conv2d(1, 16, kernel=3, padding=1, seed=0),
    nn.BatchNorm(16),
    nn.ReLU(),
    nn.MaxPool2d(2),
    nn.Flatten(),
    nn.Linear(16 * 4 * 4, 10, seed=0),
)
rate = optim.cosine_decay(0.02, steps=900, warm_up=30)
descent = optim.Adam(model.parameters(), rate, batch_size=32, weight_decay=0.05)
history = tg.fit(
    model, losses.CrossEntropy(), descent, images[train], y[train], steps=900,
    validation=(images[test], y[test]), metrics={"accuracy": metrics.accuracy},
)  # fmt: skip

accuracy = history.validation_metrics["accuracy"][-1]
print(f"accuracy on held-out digits: {accuracy:.3f}")
assert accuracy > 0.97
