# shellcheck shell=bash
# Installs the packages of scripts/packages.txt that are missing.

packages_of() {
    local group
    for group; do
        awk -v group="$group" '$1 == group { for (i = 2; i <= NF; i++) print $i }' \
            scripts/packages.txt
    done | sort -u
}

missing_packages() {
    local installed choices
    installed=$(dpkg-query --show --showformat='${db:Status-Status} ${Package}\n')
    for choices in $(packages_of "$@"); do
        grep -qxF "installed ${choices//|/$'\n'installed }" <<<"$installed" || echo "$choices"
    done
}

# Of A|B, the first that apt can install; else the last, for apt to complain about.
available_choice() {
    local name names
    IFS='|' read -ra names <<<"$1"
    for name in "${names[@]}"; do
        if ((${#names[@]} == 1)) || [[ $(LC_ALL=C apt-cache policy "$name") =~ Candidate:\ [0-9] ]]
        then
            break
        fi
    done
    echo "$name"
}

# install_missing GROUP...
install_missing() {
    if ! command -v apt-get >/dev/null; then
        announce "no apt here: going on as if the \"$*\" lines of scripts/packages.txt were installed"
        return
    fi
    local missing choices names=()
    missing=$(missing_packages "$@")
    [[ -n $missing ]] || return 0

    announce "installing ${missing//$'\n'/ }"
    # One source that is out of reach should not stop us: the packages may be in another.
    as_root apt-get update -qq >&2 || true
    for choices in $missing; do
        names+=("$(available_choice "$choices")")
    done
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends \
        --no-remove -o DPkg::Lock::Timeout=300 "${names[@]}" >/dev/null ||
        die "apt-get could not install them; on Ubuntu, enable the universe repository"
}
