# There is no command here: 1.submit.py declares the samples.
targets:
  logS: {molecules: 1282}

samples: 5
under_test: model.py

metrics:
  pearson: {measure: pearson, x: measured, y: predicted}
  mae: {measure: mae, x: measured, y: predicted}
  # It has no measure: 2.analyze.py records it.
  within_one_log: {better: higher}

resources: {cpus: 1, memory: 500M, time: 5m}
