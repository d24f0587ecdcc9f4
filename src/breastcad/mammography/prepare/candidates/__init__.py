"""This package finds regions that may be masses, and judges how they changed since the prior."""
