"""From a chat's work to a pull request: its whole change, a second opinion, and shipping it.

branch, change     what the chat's branch holds against its base
material, prompts  what a reviewer, an author and the drafter of a message are shown and asked
opinion, loop      the turns of a review and a mend, once or in rounds
commit, merge      shipping it by the user's own git, which `process` runs
publish, forges    a push and a pull request
"""
