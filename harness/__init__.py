"""This package holds the data, scenarios and commands that both tests and benchmarks use."""
