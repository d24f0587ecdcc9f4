"""A study in which each fold trains its own mass network. Nothing here imports TensorFlow."""
