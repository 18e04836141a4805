"""Claudex: one conversation across the coding agents' CLIs."""

__version__ = "0.1.0"
