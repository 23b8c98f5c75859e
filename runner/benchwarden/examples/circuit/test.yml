environment: "{test}/environment.yml"
command:
  - printf '.param step=%s\n.options method=%s\n' {step} {variant} > settings.inc
  - cp {test}/tank.cir . && ngspice -b tank.cir
read:
  values: {volts: '^volts = (\S+)'}
deterministic: true

# The circuit is what a change edits, so a base runs its own.
under_test: tank.cir

variants: [trap, gear]
targets:
  16us: {step: 16e-6}
  8us: {step: 8e-6}
  4us: {step: 4e-6}
  2us: {step: 2e-6}
  1us: {step: 1e-6}
  500ns: {step: 0.5e-6}
  250ns: {step: 0.25e-6}

columns:
  # The damped oscillation at 250 microseconds.
  omega: sqrt(1e9 - 5000^2)
  solution: exp(-5000 * 250e-6) * (cos(omega * 250e-6) + 5000 / omega * sin(omega * 250e-6))

metrics:
  order:
    {measure: order, x: step, y: volts, exact: solution, over: rows, reference: 2, tolerance: 0.1}
  agreement:
    measure: mean
    column: volts
    over: rows
    where: step < 0.3e-6
    reference: {variant: trap}
    tolerance: 0.1%

resources: {time: 1m}
