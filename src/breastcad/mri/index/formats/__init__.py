"""This package parses the headers of NIfTI and NRRD files, and reads their voxels."""
