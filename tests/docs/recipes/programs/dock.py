"""Two poses: one that more effort brings nearer to the native, and a wrong one."""

import argparse
import random

MISRANKED = ["1uou", "1jd0"]

parser = argparse.ArgumentParser()
parser.add_argument("complex")
parser.add_argument("--effort", type=int, default=8)
parser.add_argument("--seed", type=int)
options = parser.parse_args()
noise = random.Random(options.seed)

print("score rmsd")
print(-9 if options.complex in MISRANKED else -7, 6 + noise.uniform(0, 0.2))
print(-8, 0.5 + 1 / options.effort + noise.uniform(0, 0.2))
