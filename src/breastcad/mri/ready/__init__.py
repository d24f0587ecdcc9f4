"""This package trains the shipped MRI networks: the ready detector and the chest network."""
