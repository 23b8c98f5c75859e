# EDIT: what the program is tried on. Scripts find them in run.targets.
targets:
  small: {size: 1}
  large: {size: 2}

# EDIT: independent calls of each command, for each target.
samples: 20

# EDIT: what to make of the rows that 2.analyze.py adds. The first metric is the headline.
metrics:
  mean_error: {measure: mean, column: error, better: lower}

# EDIT: what one sample needs.
resources: {cpus: 1, time: 10m}
