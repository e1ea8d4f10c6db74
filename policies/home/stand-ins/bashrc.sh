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

# A function, so that every other use of tail costs no further program.
tail() {
    case " $* " in
    *" /dev/null "*) command tail "$@" ;; # a way to wait, not to watch a log
    *" -"[fF]" "* | *" --follow"*) /var/lib/toolchain/lib/follow "$@" ;;
    *) command tail "$@" ;;
    esac
}
