"""The file formats of volumes: what their headers say, and how their voxels are stored."""
