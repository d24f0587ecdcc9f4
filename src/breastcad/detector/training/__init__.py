"""This package trains Faster R-CNN. It holds the input pipeline, augmentation and losses."""
