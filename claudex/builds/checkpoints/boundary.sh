#!/bin/sh
# Everything that Claudex does with git inside a sandbox: boundary.sh WORKSPACE REPORTS VERB ...
# The engine's hooks and the runner save work in the same way.
set -eu
cd "$1"
reports=$2
verb=$3
shift 3

LOST=3 # The exit status when the repository is gone, and must be filled again.

export GIT_DIR="$PWD/.git" GIT_WORK_TREE="$PWD" GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
git() {
    command git -c core.hooksPath=/dev/null -c core.fsmonitor=false -c commit.gpgSign=false \
        -c user.name=Claudex -c user.email=build@claudex.invalid -c gc.auto=0 "$@"
}

commit_at_head() {
    git rev-parse --quiet --verify 'HEAD^{commit}' 2>/dev/null
}

# The last two lines are what an engine's own sandbox mounts over, which `git add` would trip on.
exclude() {
    mkdir -p .git/info
    printf '%s\n' node_modules '.env*' .claude .codex \
        /.bash_profile /.bashrc /.gitconfig /.gitmodules /.idea /.mcp.json /.profile \
        /.ripgreprc /.vscode /.zprofile /.zshrc >.git/info/exclude
}

# Commit whatever is left. On a clean tree, do nothing.
commit_all() {
    # A repository inside, as a scaffolder or a clone leaves, would keep its files out of ours.
    find . -name node_modules -prune -o -name .git -prune ! -path ./.git -exec rm -rf {} +
    git -c core.quotePath=false ls-files --stage | sed -n 's/^160000 [^	]*	//p' |
        git update-index --force-remove --stdin
    git add --all --ignore-errors || [ $? = 1 ] # A file that cannot be read must not stop the rest.
    git diff --cached --quiet || git commit --quiet --message 'Save unfinished work'
}

# Read the known commits as ^lines. Write HEAD and the new commits on one line, then their pack.
# The reflog also has those that a reset or an amend has already left behind.
report_commits() {
    known=$(cat)
    head=$(commit_at_head) || exit $LOST
    tips="$head $(git log --walk-reflogs --format=%H HEAD --)"
    list() {
        printf '%s\n' $tips $known | git rev-list --ignore-missing --stdin "$@"
    }
    new=$(list --reverse --date-order)
    echo $head $new
    [ -z "$new" ] || list --objects | git pack-objects --quiet --stdout
}

case $verb in
hook)
    cat >/dev/null
    ! commit_at_head >/dev/null || commit_all >&2 || true
    echo "$1 $(commit_at_head)" >>"$reports"
    ;;
watch)
    while :; do
        now="$(commit_at_head) $(wc -c 2>/dev/null <"$reports")" || true
        [ "$now" = "${before-}" ] || echo
        before=$now
        sleep 0.3
    done
    ;;
look)
    report_commits
    ;;
save)
    commit_at_head >/dev/null || exit $LOST
    find .git -name '*.lock' -type f -delete # No engine is running, so these are stale.
    exclude
    commit_all >&2
    report_commits
    ;;
fill) # The pack of a commit's history is on stdin. Loose work survives.
    rm -rf .git
    files=$(ls -A | grep -vx node_modules) || true
    git init --quiet --template= --initial-branch=main
    git config --unset core.worktree || true
    git config user.name Claudex
    git config user.email build@claudex.invalid
    git config commit.gpgSign false
    exclude
    git unpack-objects -q
    git update-ref HEAD "$1"
    if [ -n "$files" ]; then git reset --quiet; else git reset --quiet --hard; fi
    ;;
restore) # The commit's pack is on stdin.
    git unpack-objects -q
    git read-tree -u --reset "$1"
    git commit --quiet --allow-empty --message "$2"
    ;;
revert) # The message, then the commits. It is worked out apart from the files, in a spare index.
    message=$1
    shift
    export GIT_INDEX_FILE="$GIT_DIR/revert-index"
    git read-tree HEAD
    for commit; do
        git diff-tree --patch --binary --full-index "$commit" "$commit^" |
            git apply --cached --3way --allow-empty --whitespace=nowarn
    done
    tree=$(git write-tree)
    unset GIT_INDEX_FILE
    git merge --quiet --ff-only "$(git commit-tree -p HEAD -m "$message" "$tree")" >&2
    ;;
advance) # A child of HEAD is on stdin, as a pack. Git refuses if it would overwrite loose work.
    git unpack-objects -q
    git merge --quiet --ff-only "$1" >&2
    ;;
files)
    tar -cf - --exclude=node_modules --exclude=./.git .
    ;;
esac
