"""This package builds the mammography branch's HTML pages, figures and DICOM results."""
