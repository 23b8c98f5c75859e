"""Predicted and measured potency, from 4 to 9, of as many molecules as asked for."""

import argparse
import random
from pathlib import Path

parser = argparse.ArgumentParser()
parser.add_argument("--molecules", type=int)
parser.add_argument("--seed", type=int)
parser.add_argument("--out", type=Path)
options = parser.parse_args()
noise = random.Random(options.seed)

with options.out.open("w") as out:
    print("molecule,predicted,measured", file=out)
    for number in range(options.molecules):
        measured = 4 + number % 500 / 100
        predicted = measured + noise.uniform(-0.55, 0.55)
        print(f"mol{number},{predicted:.9f},{measured:.2f}", file=out)
