"""Build mode's decisions: the plan, the Coordinator's answers, and what runs next."""
