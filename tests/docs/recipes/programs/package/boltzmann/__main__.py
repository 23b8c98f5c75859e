"""The population of a state 1 kcal/mol above the ground state."""

import math
import sys

GAS_CONSTANT = 0.0019872

print("population")
print(1 / (1 + math.exp(1 / (GAS_CONSTANT * float(sys.argv[1])))))
