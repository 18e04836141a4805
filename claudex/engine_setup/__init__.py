"""Adding and removing engines while Claudex runs, by editing and following `engines.toml`."""
