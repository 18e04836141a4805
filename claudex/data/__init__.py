"""Looking after the data folder: backing it up, restoring it, and freeing its space."""
