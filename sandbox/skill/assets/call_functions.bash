# shellcheck shell=bash
# Loads a library, and calls each of its functions once, in FOLDER.
# Usage: call_functions.bash LIBRARY TEXT FILE FOLDER URL

__inherited=" $(compgen -A function | tr '\n' ' ')"
# shellcheck source=/dev/null
. "$1"
set +e
for __name in $(compgen -A function); do
    # With -u, a path built on a variable that the caller was to set cannot become the root.
    [[ $__inherited == *" $__name "* ]] || (set -u && cd "$4" && "$__name" "$2" "$2" "$2" "$2")
done
exit 0
