"""This package generates seeded synthetic cohorts with known lesions, for the demo and tests."""
