# shellcheck shell=bash
# The linters. Their settings are in .clang-format, .clang-tidy and setup.cfg.

# Our files, one a line. The skills of tests/skills are input, and odd on purpose.
source_files() {
    find . \( -path './build*' -o -path ./.git -o -name '.*_cache' -o -path './tests/skills/*/*' \) \
        -prune -o -type f -printf '%P\n' | sort
}

# files_in NAME-PATTERN INTERPRETER-PATTERN: by their ending, or by their #! line. A .txt is data.
files_in() {
    # shellcheck disable=SC2016 # $0 is awk's
    source_files | grep -v '\.txt$' | xargs -d '\n' awk -v name="$1" -v interpreter="$2" \
        'FILENAME ~ name || $0 ~ "^#!.*[/ ](" interpreter ")( |$)" { print FILENAME } { nextfile }'
}

python_files() {
    files_in '[.]py$' 'python3?'
}

clang_tool() {
    command -v "$1-14" || echo "$1"
}

# All run, so that one round shows every complaint.
lint_quickly() {
    local status=0
    announce "clang-format, shellcheck, flake8, mypy"
    source_files | grep '\.[ch]$' |
        xargs -d '\n' "$(clang_tool clang-format)" --dry-run --Werror || status=1
    files_in '[.](ba)?sh$' '(ba)?sh' | xargs -d '\n' shellcheck --external-sources || status=1
    python_files | xargs -d '\n' flake8 || status=1
    # One at a time, since they are separate programs and some share a name.
    python_files | grep -v '^tests/' |
        xargs -d '\n' -n 1 mypy --cache-dir build/mypy --no-error-summary || status=1
    return "$status"
}

# Needs build/, for its compile commands and generated headers.
lint_deeply() {
    announce "clang-tidy"
    sed -n 's/^ *"file": "\(.*\.c\)",\?$/\1/p' build/compile_commands.json | sort -u |
        xargs -d '\n' -n 4 -P "$(nproc)" nice "$(clang_tool clang-tidy)" -p build --quiet 2>&1 |
        sed '/^[0-9]* warnings\? generated\.$/d'
}
