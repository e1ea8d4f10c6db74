# shellcheck shell=bash
# The linters. Their settings are in .clang-format, .clang-tidy and setup.cfg.

# Our files, one a line. The skills of tests/skills are input, and odd on purpose.
source_files() {
    find . \( -path './build*' -o -path ./.git -o -name '.*_cache' -o -path './tests/skills/*/*' \) \
        -prune -o -type f -printf '%P\n' | sort
}

# files_in NAME-PATTERN INTERPRETER-PATTERN: by their ending, or by their #! line.
files_in() {
    # shellcheck disable=SC2016 # $0 is awk's
    source_files | xargs -d '\n' awk -v name="$1" -v interpreter="$2" \
        'FILENAME ~ name || $0 ~ "^#!.*[/ ](" interpreter ")( |$)" { print FILENAME } { nextfile }'
}

clang_tool() {
    command -v "$1-14" || echo "$1"
}

lint_quickly() {
    announce "clang-format, shellcheck, flake8, mypy"
    source_files | grep '\.[ch]$' | xargs -d '\n' "$(clang_tool clang-format)" --dry-run --Werror
    files_in '[.](ba)?sh$' '(ba)?sh' | xargs -d '\n' shellcheck --external-sources
    files_in '[.]py$' 'python3?' | xargs -d '\n' flake8
    # One at a time, since they are separate programs and some share a name.
    files_in '[.]py$' 'python3?' | grep -v '^tests/' |
        xargs -d '\n' -r -n 1 mypy --cache-dir build/mypy --no-error-summary
}

# Needs build/, for its compile commands and generated headers.
lint_deeply() {
    announce "clang-tidy"
    sed -n 's/^ *"file": "\(.*\.c\)",\?$/\1/p' build/compile_commands.json | sort -u |
        xargs -d '\n' -n 4 -P "$(nproc)" nice "$(clang_tool clang-tidy)" -p build --quiet 2>&1 |
        sed '/^[0-9]* warnings\? generated\.$/d'
}
