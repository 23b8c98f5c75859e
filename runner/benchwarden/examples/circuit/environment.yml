channels: [conda-forge]
dependencies:
  - ngspice-exe=41
