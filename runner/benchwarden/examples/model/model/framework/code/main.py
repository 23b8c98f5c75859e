"""Usage: main.py INPUT.csv OUTPUT.csv"""

import csv
import re
import sys
from collections import Counter
from pathlib import Path

MASSES = {"B": 10.81, "C": 12.011, "N": 14.007, "O": 15.999, "F": 18.998, "P": 30.974}
MASSES.update({"S": 32.06, "Cl": 35.45, "Br": 79.904, "I": 126.904})
ELEMENT = "Cl|Br|[BCNOFPSIbcnops]"
SMILES = re.compile(rf"(?:{ELEMENT}|[-=#()\[\]@+H/\\.%\d])+")


def describe(smiles):
    if not SMILES.fullmatch(smiles):
        return ["", "", ""]
    atoms = sorted(Counter(map(str.capitalize, re.findall(ELEMENT, smiles))).items())
    mass = round(sum(MASSES[element] * count for element, count in atoms), 3)
    formula = "".join(f"{element}{count}" for element, count in atoms)
    return [sum(count for _, count in atoms), mass, formula]


with Path(sys.argv[1]).open(newline="") as file:
    inputs = [row[0] for row in csv.reader(file) if row][1:]

rows = [describe(smiles) for smiles in inputs]

with Path(sys.argv[2]).open("w", newline="") as file:
    csv.writer(file, lineterminator="\n").writerows([["atoms", "mass", "formula"], *rows])
