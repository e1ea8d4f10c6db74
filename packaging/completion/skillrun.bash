# shellcheck shell=bash
# Completion for skillrun. Commands, options and their values are read from --help.

# Adds the lines of standard input that start with $1.
_skillrun_offer() {
    local word
    while IFS= read -r word; do
        [[ $word != "$1"* ]] || COMPREPLY+=("$word")
    done
}

# _skillrun_value PLACEHOLDER PREFIX: as in --help, such as "DIR" or "auto|ebpf".
_skillrun_value() {
    local choice
    for choice in ${1//|/ }; do
        case $1:$choice in
        'NAME|FILE:NAME') printf '%s\n' strict offline open ;;
        *:VERDICT*) printf '%s\n' text-only inconclusive suspicious malicious ;;
        *:DIR | *:RUN) compgen -d -- "$2" ;;
        *:FILE | *.pem) compgen -f -- "$2" ;;
        *:[[:lower:]]*) echo "$choice" ;;
        esac
    done
}

_skillrun() {
    local program=${1/#\~\//$HOME/} current=$2 previous=$3 commands command=run
    COMPREPLY=()
    compopt -o filenames 2>/dev/null
    # Bash splits --option=value into three words.
    [[ $current != = ]] || current=
    [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}

    commands=$("$program" --help 2>/dev/null | sed -n 's/^  skillrun \([a-z-]*\).*/\1/p')
    if ((COMP_CWORD == 1)); then
        _skillrun_offer "$current" <<<"$commands"
        [[ $current != -* ]] || _skillrun_offer "$current" <<<--version
    elif grep -qxF -- "${COMP_WORDS[1]}" <<<"$commands"; then
        command=${COMP_WORDS[1]}
    fi

    local options placeholder
    options=$("$program" "$command" --help 2>/dev/null |
        sed -n 's/^  \(-., \)\?\(--[^ ]*\).*/\2/p')
    placeholder=$(awk -v start="$previous=" \
        'index($0, start) == 1 { print substr($0, length(start) + 1) }' <<<"$options")
    if [[ " ${COMP_WORDS[*]:0:COMP_CWORD} " == *' -- '* ]]; then
        _skillrun_offer "$current" < <(_skillrun_value FILE "$current")
    elif [[ -n $placeholder ]]; then
        _skillrun_offer "$current" < <(_skillrun_value "$placeholder" "$current")
    elif [[ $current == -* ]]; then
        _skillrun_offer "$current" < <(cut -d= -f1 <<<"$options")
    elif [[ $command == policy ]]; then
        _skillrun_offer "$current" < <(_skillrun_value 'NAME|FILE' "$current")
    else
        _skillrun_offer "$current" < <(_skillrun_value FILE "$current")
    fi
}

complete -F _skillrun skillrun
