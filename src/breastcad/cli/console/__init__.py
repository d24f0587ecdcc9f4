"""This package prints a run's progress, its failures and its closing summary."""
