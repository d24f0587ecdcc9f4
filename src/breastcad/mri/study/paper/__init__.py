"""The paper's own metrics and tables."""
