"""What lies where in a scan: breast, axilla and chest wall, and the background enhancement."""
