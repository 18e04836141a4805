"""Claudex as an agent of the Agent Client Protocol, version 1, for editors.

It is a client of the gateway's API like the page, so a session is a chat that both show live.
"""
