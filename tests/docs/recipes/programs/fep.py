"""One replicate of a free energy. It crashes if another process is on its GPU."""

import argparse
import fcntl
import os
import random
import time
from pathlib import Path

CONVERGED = {
    "tyk2-1to2": -0.6,
    "tyk2-1to3": 0.1,
    "tyk2-2to4": 0.3,
    "thrombin-1to2": 0.5,
    "thrombin-1to3": -0.7,
    "thrombin-3to4": 0.6,
}

parser = argparse.ArgumentParser()
parser.add_argument("pair")
parser.add_argument("--seed", type=int)
options = parser.parse_args()
gpu = os.environ["CUDA_VISIBLE_DEVICES"]

# The lock lies beside the repository, since samples must not write into it.
with (Path(__file__).parents[1] / f"{gpu}.lock").open("w") as device:
    fcntl.flock(device, fcntl.LOCK_EX | fcntl.LOCK_NB)
    time.sleep(0.05)
    estimate = CONVERGED[options.pair] + random.Random(options.seed).uniform(-0.1, 0.1)
print("estimate gpu")
print(estimate, gpu)
