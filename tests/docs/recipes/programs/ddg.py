"""Predicts each mutation's energy from the area that it buries."""

import argparse
import csv
import random
from pathlib import Path

parser = argparse.ArgumentParser()
parser.add_argument("mutations", type=Path)
parser.add_argument("--seed", type=int)
options = parser.parse_args()
noise = random.Random(options.seed)
mutations = list(csv.DictReader(options.mutations.read_text().splitlines()))
wild_type = 0

print("mutation,predicted,measured")
for row in mutations:
    predicted = 0.025 * float(row["area"]) - wild_type + noise.uniform(-0.05, 0.05)
    print(row["mutation"], predicted, row["measured"], sep=",")
