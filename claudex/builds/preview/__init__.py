"""A build's live page and its earlier versions, each served on a port of its own."""
