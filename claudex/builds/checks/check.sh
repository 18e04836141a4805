# Run in the workspace, with a commit's tar on stdin and the text of build.mjs as $1. Writes a tar:
#   folders  where it ran, to be taken out of the messages
#   types    what tsc said, if it failed
#   build    the build's errors, as a JSON list; and log, whatever else it wrote
#   site/    what it built
set -eu
workspace=$(pwd -P)
scratch=$(cd "$(mktemp -d)" && pwd -P)
trap 'rm -rf "$scratch"' EXIT
trap 'exit 1' TERM

# The same two layers as the workspace has: its own packages, over the shared ones.
mkdir -p node_modules "$scratch/project" "$scratch/out"
ln -s "$workspace/../node_modules" "$scratch/node_modules"
cd "$scratch/project"
tar -xf -
rm -rf node_modules
ln -s "$workspace/node_modules" node_modules
PATH="$workspace/node_modules/.bin:$PATH"
command -v tsc >/dev/null || { echo "Its packages are not installed." >&2 && exit 1; }

printf '%s\n' "$PWD" "$workspace" >../out/folders
: >../out/build
{ tsc --noEmit --pretty false >../out/types 2>&1 && : >../out/types; } &
node --input-type=module --eval "$1" >../out/log 2>&1 || true
wait
cd ../out
tar -cf - -- *
