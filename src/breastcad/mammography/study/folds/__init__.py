"""This package serves studies that train a mass network per fold. It imports no TensorFlow."""
