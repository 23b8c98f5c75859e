environment: "{test}/environment.yml"
command: lmp -in {test}/in.fluid -var seed {seed} -var output {output} -log none

# The input is what a change edits, so a base runs its own.
under_test: in.fluid

samples: 6
# Each run is a time series, whose rows are resampled in blocks.
resample: rows

metrics:
  energy:
    measure: mean
    column: potential
    where: 4 < t <= 12        # after the equilibration, and under the thermostat
    reference: {value: -5.4689, uncertainty: 0.0004}
    tolerance: 0.04
  drift:
    measure: slope
    x: t
    y: total
    where: t > 12
    per: sample               # each run has an energy of its own,
    magnitude: true           # and may drift either way
    reference: 0
    tolerance: 0.002

resources: {time: 5m}
