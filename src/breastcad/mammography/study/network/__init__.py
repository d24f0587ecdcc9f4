"""This package trains the mass network, for studies and for `breastcad train-network`."""
