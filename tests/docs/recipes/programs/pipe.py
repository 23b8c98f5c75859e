"""The friction factor of laminar flow in a pipe of radius 1, under a pressure gradient of 1."""

import argparse

parser = argparse.ArgumentParser()
parser.add_argument("--reynolds", type=float)
parser.add_argument("--cells", type=int)
options = parser.parse_args()
viscosity = 1.0
step = 1 / options.cells

speed = mean_speed = 0.0
for cell in reversed(range(options.cells)):
    speed += (cell + 0.5) * step / (2 * viscosity) * step
    mean_speed += 2 * cell * step * speed * step
print("friction")
print(8 / (mean_speed * options.reynolds))
