"""This package indexes an archive of mammograms and writes a manifest for each pair of images."""
