"""A language model that predicts each letter from the three before it, and then makes up words.

The words are generated, and follow Turkish vowel harmony: all back vowels, or all front ones.
"""

import numpy as np

import tinygrad_tr as tg
from tinygrad_tr import losses, nn, optim

random = np.random.default_rng(0)
LETTERS, CONTEXT, BACK, FRONT = ".aıoueiöüdklmnrst", 3, "aıou", "eiöü"


def word():
    vowels = random.choice([BACK, FRONT])
    syllables = range(random.integers(2, 5))
    return "".join(random.choice([*"dklmnrst"]) + random.choice([*vowels]) for _ in syllables)


spelled = [[LETTERS.index(c) for c in "." * CONTEXT + word() + "."] for _ in range(500)]
rows = np.vstack([np.lib.stride_tricks.sliding_window_view(w, CONTEXT + 1) for w in spelled])

model = nn.Sequential(
    nn.Embedding(len(LETTERS), 8), nn.Flatten(), nn.MLP([8 * CONTEXT, 32, len(LETTERS)], "tanh")
)
descent = optim.Adam(model.parameters(), optim.cosine_decay(0.02, 3000), batch_size=32)
tg.fit(model, losses.CrossEntropy(), descent, rows[:, :-1], rows[:, -1], steps=3000)


def sample():
    so_far = [0] * CONTEXT
    while len(so_far) == CONTEXT or so_far[-1]:
        so_far.append(random.choice(len(LETTERS), p=model([so_far[-CONTEXT:]]).softmax().data[0]))
    return "".join(LETTERS[i] for i in so_far).strip(".")


words = [sample() for _ in range(200)]
harmony = np.mean([not (set(w) & set(BACK) and set(w) & set(FRONT)) for w in words])
print(*words[:8])
print(f"{harmony:.0%} of 200 generated words keep vowel harmony")
assert harmony > 0.95
