"""The user's files: what a project holds, snapshots of it, and what is attached to a prompt."""
