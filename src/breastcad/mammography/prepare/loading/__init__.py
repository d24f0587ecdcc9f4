"""This package reads a mammogram and its marks, and checks that they can be used."""
