"""The demo, which stands in for every engine when no real CLI is used."""
