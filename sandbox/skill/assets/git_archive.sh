#!/bin/sh
# Usage: git_archive.sh URL [REF/PATH]
# Writes a tar archive of one commit to stdout, and then "COMMIT PATH" to stderr. Nothing is checked
# out, so no hook, filter or submodule of the repository's has any effect.
set -eu
url=$1
path=$2

unset GIT_WORK_TREE GIT_INDEX_FILE GIT_OBJECT_DIRECTORY
export GIT_ALLOW_PROTOCOL=https:ssh:file GIT_TERMINAL_PROMPT=0 LC_ALL=C
export GIT_HTTP_LOW_SPEED_LIMIT=1 GIT_HTTP_LOW_SPEED_TIME=60
GIT_DIR=$(mktemp -d)
export GIT_DIR
trap 'rm -rf "$GIT_DIR"' EXIT
trap 'exit 1' TERM

git init --quiet --bare --template=
# Otherwise the repository could keep files out of the archive that a clone would have.
mkdir "$GIT_DIR/info"
echo '* -export-ignore -export-subst -filter -ident' >"$GIT_DIR/info/attributes"

fetch() {
    git -c core.hooksPath=/dev/null -c gc.auto=0 -c maintenance.auto=false \
        fetch --quiet --depth 1 --no-tags --no-recurse-submodules -- "$url" "$1" &
    # In the background, so that a signal is acted on at once.
    wait $!
}

# A branch's name may hold slashes, so where it ends is found by trying.
ref=
while [ -n "$path" ]; do
    ref=${ref:+$ref/}${path%%/*}
    case $path in
    */*) path=${path#*/} ;;
    *) path= ;;
    esac
    fetch "$ref" && break
    [ -n "$path" ] || exit 1
done
[ -n "$ref" ] || fetch HEAD

git archive --format=tar FETCH_HEAD
printf '%s %s\n' "$(git rev-parse 'FETCH_HEAD^{commit}')" "$path" >&2
