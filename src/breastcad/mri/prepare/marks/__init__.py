"""This package turns the user's boxes and masks into a study's marked lesions."""
