"""This package is the mammography branch, which scores regions in recent and prior images.

A view "was read", or "has a reading", if a radiologist's marks or verdict on it are given.
Otherwise it is "unread", which is not the same as normal. An image that cannot be decoded or used
is "unsearched".
"""
