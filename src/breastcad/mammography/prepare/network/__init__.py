"""This package applies the trained mass network. Nothing in it imports TensorFlow."""
