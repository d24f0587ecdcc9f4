"""The kinds of detector that a study can train, each behind the same interface."""
