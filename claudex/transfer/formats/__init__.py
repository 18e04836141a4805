"""The formats that a chat is exported in. Nothing here does I/O."""
