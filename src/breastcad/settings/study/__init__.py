"""The settings that both branches' studies share."""
