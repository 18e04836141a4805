"""The engines. Each is a package in this folder that describes itself in `ENGINE`.

With `ENGINE` in its `__init__.py`, it is built in. With `ENGINE` in a `kind.py`, it is only a kind
that `engines.toml` may name, and nothing of it is imported until the file does.
"""
