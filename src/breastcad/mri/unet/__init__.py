"""The U-Net detector: a map of lesions on each axial slice, seen with its neighbours."""
