"""From a chat's work to a pull request: its whole change, a second opinion, and shipping it.

branch, change   what the chat's branch holds against its base
prompts          what a reviewer, an author and the drafter of a message are asked
opinion, loop    the turns of a review and a mend, once or in rounds
ship             commit, merge, push and pull request, by the user's own git
"""
