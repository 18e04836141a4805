"""Putting a good version of a build online, at Netlify or in a git branch."""
