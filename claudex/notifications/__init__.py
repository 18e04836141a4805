"""Tells of the inbox's new items, by Web Push and by a webhook."""
