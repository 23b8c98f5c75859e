"""Declare the samples. benchwarden runs them all before it starts the next script."""

import benchwarden

run = benchwarden.current_run()
run.submit("{python} {test}/model.py --seed {seed} --out {output}")
