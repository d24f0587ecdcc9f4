"""This package registers the prior mammogram to the recent one."""
