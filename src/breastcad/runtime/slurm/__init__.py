"""This package runs the workflow's jobs on SLURM. It submits, polls and retries them."""
