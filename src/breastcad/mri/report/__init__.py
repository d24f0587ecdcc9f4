"""This package builds the MRI part of the HTML reports, and writes findings as DICOM and NIfTI."""
