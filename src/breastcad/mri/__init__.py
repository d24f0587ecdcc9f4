"""This package finds lesions in breast MRI, from an archive of scans to ranked 3D findings."""
