"""Building the mammography model that ships in the package, from tables of public data."""
