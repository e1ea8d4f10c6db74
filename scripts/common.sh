# shellcheck shell=bash
# Messages, root and one background job, for ./dev.

announce() {
    printf '\n==> %s\n' "$*" >&2
}

die() {
    printf 'dev: %s\n' "$*" >&2
    exit 2
}

as_root() {
    if ((EUID == 0)); then
        "$@"
    elif command -v sudo >/dev/null; then
        sudo "$@"
    else
        die "this needs root, and there is no sudo; run it as root"
    fi
}

# start_in_background LOG COMMAND...: the job is ended if the script ends first.
start_in_background() {
    background_log=$1
    shift
    set -m # gives the job a process group of its own
    "$@" </dev/null >"$background_log" 2>&1 &
    background_pid=$!
    set +m
    trap 'kill -- "-$background_pid" 2>/dev/null || true' EXIT
}

# Waits for the job, shows what it printed, and returns its status.
finish_background() {
    local status=0
    wait "$background_pid" || status=$?
    trap - EXIT
    cat "$background_log"
    return "$status"
}
