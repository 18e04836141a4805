"""The prompts that steer a build."""

RUN_POLICY = "code-session-foreground"
COORDINATOR = "coordinator"
