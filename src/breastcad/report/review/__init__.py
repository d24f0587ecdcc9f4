"""This package writes the worklist and the patients' pages, where a reader corrects findings."""
