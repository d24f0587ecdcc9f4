"""Find breast lesions in MRI and in sequential mammograms."""

__version__ = "0.3.0"
