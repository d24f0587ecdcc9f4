"""This package turns a pair's manifest into candidate regions and their features.

An image "as delivered" has the size and orientation of its file. On the "working grid" it is
resampled to the working pixel size, and is upright with its chest wall on the left. "The paper" is
the temporal subtraction method of Loizidou et al.
"""
