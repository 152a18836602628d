"""One attention block learns to reverse generated sequences. Only attention mixes the places."""

import numpy as np

import tinygrad_tr as tg
from tinygrad_tr import losses, nn, optim

SYMBOLS, LENGTH, WIDTH = 10, 6, 16


class Block(nn.Module):
    def __init__(self):
        self.symbol, self.place = nn.Embedding(SYMBOLS, WIDTH), nn.Embedding(LENGTH, WIDTH)
        self.norm, self.project = nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 3 * WIDTH)
        self.out = nn.MLP([WIDTH, 32, SYMBOLS], "gelu")

    def attend(self, tokens):
        h = self.symbol(tokens) + self.place(np.arange(LENGTH))
        query, key, value = np.split(self.project(self.norm(h)), 3, axis=-1)
        weights = (np.einsum("nid,njd->nij", query, key) / WIDTH**0.5).softmax()
        return h + weights @ value, weights

    def forward(self, tokens):
        return self.out(self.attend(tokens)[0])


seen, new = np.random.default_rng(0).integers(SYMBOLS, size=(2, 800, LENGTH))
model = Block()
descent = optim.Adam(model.parameters(), optim.cosine_decay(0.02, 800), batch_size=16, clip=1)
tg.fit(model, losses.CrossEntropy(), descent, seen, seen[:, ::-1], steps=800)

right = (model(new).argmax(-1) == new[:, ::-1]).mean()
print("each place looks at:", model.attend(new)[1].mean(0).argmax(-1))
print(f"share right on new sequences: {right:.2f}")
assert right > 0.99
