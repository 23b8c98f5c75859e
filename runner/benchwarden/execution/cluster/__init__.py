"""Running samples as jobs of Slurm, PBS or LSF."""
