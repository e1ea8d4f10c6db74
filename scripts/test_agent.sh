#!/usr/bin/env bash
# Prints the folder that holds the Claude Code CLI of the tests, after installing it there if need
# be. It is not ours to ship, so it stays outside the source tree. None of its scripts is run.
set -euo pipefail

version=2.1.358
prefix=${XDG_CACHE_HOME:-$HOME/.cache}/skillrun/claude-code-$version

if [[ ! -e $prefix/installed ]]; then
    mkdir -p "$prefix"
    npm install --prefix "$prefix" --ignore-scripts --no-audit --no-fund \
        "@anthropic-ai/claude-code@$version" >&2
    touch "$prefix/installed"
fi
echo "$prefix/node_modules/.bin"
