"""This package is the `breastcad` command, which runs the workflow from an installed package."""
