"""What a build is made of: templates, the live preview, checks and checkpoints."""
