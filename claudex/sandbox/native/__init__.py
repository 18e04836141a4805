"""The `native` kind: the CLI runs outside on the user's own login, and confines its tools."""
