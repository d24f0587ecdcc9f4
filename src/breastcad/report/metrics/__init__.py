"""Metrics in words: their labels, and their paired differences."""
