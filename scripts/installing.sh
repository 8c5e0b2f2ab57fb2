# shellcheck shell=bash disable=SC2034
# Defines the functions that install packages with apt and pip, and download into the cache.
# shellcheck source=scripts/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

conda_client=py-rattler==0.30.0

# All checkouts share the cache, so only one may change it at a time.
lock_cache() {
    mkdir -p "$cache"
    exec 9>"$cache/.lock"
    flock 9
}

unlock_cache() {
    exec 9>&-
}

apt_install() {
    local package missing=() as_root=()
    if ! command -v dpkg-query >/dev/null; then
        say "not Debian or Ubuntu: assuming the equivalents of $*"
        return
    fi
    for package; do
        [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    if ((EUID != 0)); then
        command -v sudo >/dev/null || die "no sudo: as root, run apt-get install ${missing[*]}"
        as_root=(sudo)
    fi
    say "installing ${missing[*]}"
    "${as_root[@]}" apt-get -qq update
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 \
        install --no-install-recommends "${missing[@]}" >/dev/null
}

# A venv cannot be made elsewhere and then moved, so .pins lists the installs that finished.
need_venv() {
    [[ -f $venv/.pins ]] && "$venv/bin/python" -c '' 2>/dev/null && return
    python3 -m venv --clear "$venv"
    touch "$venv/.pins"
}

pip() {
    "$venv/bin/python" -m pip --quiet --disable-pip-version-check "$@"
}

pip_install() {
    local pin
    need_venv
    for pin; do
        grep -qxF "$pin" "$venv/.pins" && continue
        say "installing $pin"
        sed -i "/^${pin%%==*}==/d" "$venv/.pins"
        pip install "$pin"
        echo "$pin" >>"$venv/.pins"
    done
}

# fetch NAME FILLER PIN...
# FILLER writes into a temporary folder, which is then renamed to NAME. So an interrupted download
# never counts as done.
fetch() {
    local name=$1 filler=$2 work=$cache/.partial
    shift 2
    [[ $(cat "$cache/$name/.pins" 2>/dev/null) != "$*" ]] || return 0
    say "fetching $name into $cache"
    rm -rf "$work"
    mkdir -p "$work/ready"
    "$filler" "$work/ready" "$work/download" "$@"
    echo "$*" >"$work/ready/.pins"
    [[ ! -e $cache/$name ]] || mv "$cache/$name" "$work/old"
    mv "$work/ready" "$cache/$name"
    rm -rf "$work"
}
