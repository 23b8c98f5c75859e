targets: [1ia1, 1of6, 1s3v, 1uou]
variants: [vina, vinardo]

samples: 12
command: >-
  {python} {test}/dock.py {test}/complexes/{target}
  --scoring {variant} --seed {seed} --out {output} --poses poses.pdbqt
under_test: dock.py

metrics:
  # How much the low scores favour poses near the crystal pose.
  pnear: {measure: pnear, score: score, rmsd: rmsd, lambda: 2, kT: 0.62}
  # The share of searches whose best-scoring pose is within 2 Å of the crystal pose.
  success_rate: {measure: fraction, column: rmsd, below: 2, top: 1, per: sample, score: score, better: higher}
  # Of each search's best pose. Bounded on both sides in `cutoffs`: a lower score is not a better function.
  median_score: {measure: median, column: score, top: 1, per: sample, score: score, better: none}
  mean_pnear: {measure: mean, column: pnear, over: targets, better: higher}

# The file has a pose for each row. The page draws the best over the crystal pose, where it lies.
structures:
  file: poses.pdbqt
  reference: "{test}/complexes/{target}/ligand.pdbqt"
  score: score
  align: false

resources: {cpus: 1, memory: 1G, time: 5m}
