"""Calls a cell a tumour cell if it is larger than a threshold, which depends on the seed."""

import argparse
import csv
import random
from pathlib import Path

parser = argparse.ArgumentParser()
parser.add_argument("data", type=Path)
parser.add_argument("--seed", type=int)
parser.add_argument("--out", type=Path)
options = parser.parse_args()
threshold = 50 + random.Random(options.seed).uniform(-5, 5)

with options.out.open("w") as out:
    print("seed,target,predicted", file=out)
    for cell in csv.DictReader((options.data / "cells.csv").read_text().splitlines()):
        predicted = "tumour" if float(cell["size"]) > threshold else "healthy"
        print(options.seed % 1000, cell["class"], predicted, sep=",", file=out)
