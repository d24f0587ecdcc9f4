"""This package holds the U-Net detector, which maps lesions on each axial slice of a scan."""
