"""OpenCode, over `opencode acp`."""
