"""This package indexes an archive of scans, and writes one manifest for each patient."""
