# EDIT: what the program is tried on. A list of names will do if they need no parameters.
targets:
  small: {size: 1}
  large: {size: 2}

# EDIT: independent calls of the command, for each target.
samples: 20

# EDIT: your program. It writes a table (CSV, aligned columns, JSON, ...) to {output}.
# {source} is your repository and {test} this folder; {target} and {seed} change with the sample.
command: |
  awk 'BEGIN { srand({seed}); print "error"; print {size} * rand() }' > {output}

# If the program is a file in this folder, name it, so that each commit is tried with its own.
# under_test: program.py

# EDIT: what to make of the table's columns. The first metric is the headline.
metrics:
  mean_error: {measure: mean, column: error, better: lower}

# EDIT: what one sample needs.
resources: {cpus: 1, time: 10m}
