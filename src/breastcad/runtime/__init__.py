"""This package supports the running of jobs: their logs, locks, workers and SLURM submission."""
