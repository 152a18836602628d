"""Read handwritten digits: the 8x8 set of Alpaydın and Kaynak. It needs scikit-learn installed."""

import numpy as np
from sklearn.datasets import load_digits

import tinygrad_tr as tg
from tinygrad_tr import losses, metrics, nn, optim

pixels, digit = load_digits(return_X_y=True)
x = pixels / 16
test, train = np.split(np.random.default_rng(0).permutation(len(x)), [450])

model = nn.MLP([64, 64, 10], seed=0, dtype="float32")
adam = optim.Adam(model.parameters(), lr=0.003, batch_size=32)
tg.fit(model, losses.CrossEntropy(), adam, x[train], digit[train], 100, penalty=losses.L2(1e-4))

print(model.summary())
print(metrics.confusion_matrix(model(x[test]), digit[test]))
print(f"accuracy on held-out rows: {metrics.accuracy(model(x[test]), digit[test]):.3f}")
