"""Gemini CLI, over `gemini --acp`."""
