"""A git worktree and a branch for a chat, and for each side of a race.

plan                what a new one is to be, before anything is made
making, removal     the steps on disk, each of which can be taken again after a crash
recipe, copying     what a project wants in a new worktree
shell               running its set-up and check commands
status              what a worktree holds that nothing else does
service, routes     what a turn asks of all this, and what a client does
"""
