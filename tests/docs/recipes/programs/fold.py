"""A folding funnel that each proline makes deeper."""

import argparse
import random

parser = argparse.ArgumentParser()
parser.add_argument("sequence")
parser.add_argument("--seed", type=int)
options = parser.parse_args()
noise = random.Random(options.seed)
depth = 0.5 * options.sequence.count("P") - 2

print("energy rmsd")
for model in range(40):
    rmsd, energy = (0.2, -depth) if model % 2 else (4.0, 0.0)
    print(-26000 + energy + noise.uniform(-0.05, 0.05), rmsd + noise.uniform(-0.05, 0.05))
