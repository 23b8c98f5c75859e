# EDIT: what the program is tried on. A list of names will do if they need no parameters.
targets:
  small: {size: 1}
  large: {size: 2}

# EDIT: independent calls of the command, for each target.
samples: 20

# EDIT: your program. It writes a table (CSV, aligned columns, JSON, ...) to {output}.
# {source} is your repository and {test} this folder; {target} and {seed} change with the sample.
command: bash {test}/program.sh {size} {seed} > {output}

# EDIT: the program's files in this folder, so that each commit is tried with its own.
# Remove this if the command takes the program from {source}.
under_test: program.sh

# EDIT: what to make of the table's columns. The first metric is the headline.
# `better` is higher, lower, or same if a change either way is harm.
metrics:
  mean_error: {measure: mean, column: error, better: lower}

# EDIT: what one sample needs.
resources: {cpus: 1, time: 10m}
