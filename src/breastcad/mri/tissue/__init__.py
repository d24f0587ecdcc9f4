"""This package finds the breast, axilla and chest wall, and the background enhancement."""
