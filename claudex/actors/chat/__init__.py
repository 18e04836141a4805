"""The ChatActor. `actor` is its loop, and each other class here owns one part of its state."""
