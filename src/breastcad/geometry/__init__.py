"""This package holds voxel grids and boxes, and resamples, warps and saves volumes."""
