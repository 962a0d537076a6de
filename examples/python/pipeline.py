"""The cores prepare batches of signals while PyTorch learns from them, on a GPU if there is one.

Usage: python pipeline.py [BATCHES]
"""

import sys

import numpy as np
import torch

import rigel

BATCH, SAMPLES, TONES = 256, 1024, 8


@rigel.task
def prepare(seed: int, spectra: rigel.Out, labels: rigel.Out) -> None:
    """Makes noisy tones, and takes their spectra."""
    random = np.random.default_rng(seed)
    labels[:] = random.integers(TONES, size=BATCH)
    phases = np.outer(20 + 30 * labels, np.linspace(0, 2 * np.pi, SAMPLES, endpoint=False))
    signals = np.sin(phases + random.uniform(0, 7, (BATCH, 1))) + random.normal(0, 3, phases.shape)
    spectra[:] = abs(np.fft.rfft(signals)) / np.sqrt(SAMPLES) / 3 - 1


@rigel.task(gpu="torch")
def learn(weights: rigel.InOut, spectra: rigel.In, labels: rigel.In) -> torch.Tensor:
    """One step of gradient descent. Gives the share of the batch that was labelled rightly."""
    weights.requires_grad_()
    scores = spectra @ weights
    torch.nn.functional.cross_entropy(scores, labels).backward()
    with torch.no_grad():
        weights -= 0.1 * weights.grad
    return (scores.argmax(1) == labels).float().mean()


def train(batches: int) -> list[float]:
    weights = rigel.zeros((SAMPLES // 2 + 1, TONES), np.float32)
    # With a ring of buffers, the preparation runs ahead by at most that many batches.
    ring = [
        (rigel.empty((BATCH, len(weights)), np.float32), rigel.empty(BATCH, np.int64))
        for _ in range(16)
    ]
    shares = []
    for seed in range(batches):
        batch = ring[seed % len(ring)]
        prepare(seed, *batch)
        shares.append(learn(weights, *batch))
    return [float(share.result()) for share in shares]


if __name__ == "__main__":
    right = train(int(sys.argv[1]) if len(sys.argv) > 1 else 200)
    print(f"{right[0]:.0%} of the first batch is right, and {right[-1]:.0%} of the last")
