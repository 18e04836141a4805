"""Using Claudex from another device: the public address, and pairing."""
