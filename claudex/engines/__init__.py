"""The engines. Each is a package in this folder that describes itself in `ENGINE`."""
