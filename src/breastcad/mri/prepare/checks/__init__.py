"""What the pixels of a scan must show, whatever its headers say."""
