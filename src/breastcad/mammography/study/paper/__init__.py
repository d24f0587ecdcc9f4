"""This package sets a study beside the paper: its tables and figures, and the published values."""
