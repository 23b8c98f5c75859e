channels: [conda-forge]
dependencies:
  - lammps=2024.08.29=cpu_*nompi*
