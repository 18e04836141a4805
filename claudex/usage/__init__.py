"""Where the allowance went, and how much of it is left."""
