"""A build's pictures: its slots, the sources that fill them, and their files."""
