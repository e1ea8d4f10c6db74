# shellcheck shell=bash
# Read by every bash script through BASH_ENV.

command_not_found_handle() {
    # What is not a name is a piece of prose or of another language, and fails as usual.
    if [[ $1 == [[:alpha:]_]* && $1 != *[![:alnum:]_.+-]* ]]; then
        exec /var/lib/toolchain/lib/missing "$@"
    fi
    printf '%s: %s: command not found\n' "$0" "$1" >&2
    return 127
}
