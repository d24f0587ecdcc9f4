"""This package gives one interface to the detector architectures that a study can train."""
