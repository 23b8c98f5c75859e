# The lowest energies that Wales and Doye (1997) published.
targets:
  LJ11: {published: -32.765970}
  LJ13: {published: -44.326801}
  LJ19: {published: -72.659782}

samples: 20
command: "{python} {test}/search.py {test}/minima/{target}.xyz --seed {seed} --xyz visited.xyz"
under_test: search.py

columns:
  gap: energy - published

metrics:
  # The share of searches whose best structure is the global minimum.
  hit_rate: {measure: fraction, column: gap, below: 0.001, top: 1, per: sample, score: energy, better: higher}
  # How much the low energies favour structures near the global minimum.
  pnear: {measure: pnear, score: energy, rmsd: distance, lambda: 0.03, kT: 0.8}
  # The lowest energy found against the published one. Too low is wrong too.
  energy_error: {measure: min, column: energy, reference: published}
  mean_hit_rate: {measure: mean, column: hit_rate, over: targets, better: higher}

# The file has a frame for each row. The page draws the lowest over the global minimum.
structures: {file: visited.xyz, reference: "{test}/minima/{target}.xyz", score: energy}

resources: {cpus: 1, memory: 200M, time: 1m}
