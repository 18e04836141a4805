"""People's files. `intake` checks one, and has `decoder` run `images`, `pdf` or `text` on it."""
