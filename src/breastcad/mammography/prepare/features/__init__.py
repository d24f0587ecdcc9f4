"""This package measures regions: the network's scores, signs of a mass, the paper's features."""
