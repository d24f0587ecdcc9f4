"""This package indexes DICOM headers, decodes pixels, and builds DICOM objects of the results."""
