# shellcheck shell=bash disable=SC2034
# Defines the paths and functions that all scripts use, and changes to the top of the checkout.

set -euo pipefail

# A relative KPROF_BUILD must be resolved before the folder changes.
[[ -z ${KPROF_BUILD:-} ]] || KPROF_BUILD=$(realpath -m "$KPROF_BUILD")
cd "$(dirname "${BASH_SOURCE[0]}")/.."

cache=${XDG_CACHE_HOME:-$HOME/.cache}/kprof
venv=$cache/venv
build=${KPROF_BUILD:-$PWD/build}

say() {
    printf '== %s\n' "$*" >&2
}

die() {
    printf '%s: %s\n' "${0##*/}" "$*" >&2
    exit 2
}

# configure FOLDER [MESON OPTION...]
# Always reconfigures, so that a package installed since the last time is found.
configure() {
    local folder=$1 again=() log
    shift
    [[ ! -f $folder/build.ninja ]] || again=(--reconfigure)
    log=$(meson setup "${again[@]}" "$@" "$folder" 2>&1) || die "meson setup failed:"$'\n'"$log"
}

# compile FOLDER [TARGET...]
# Prints nothing unless the build fails.
compile() {
    local log
    log=$(ninja -C "$@" 2>&1) || die "$(grep -v '^\[' <<<"$log")"
}

run_pytest() {
    "$venv/bin/python" -m pytest -q "$@"
}

# need_build FILE
# Builds only if kprof or FILE is missing, because a finished build may have been copied to a
# machine that has no network and no compiler.
need_build() {
    [[ -f $build/hooks/libkprof.so && -x $build/tools/kprof && -f $build/$1 ]] && return
    scripts/setup test
    configure "$build" -Dtests=true
    meson compile -C "$build" >&2
}

is_sanitized() {
    grep -qaE '__asan_report|__tsan_func_entry|__ubsan_handle' "$build/hooks/libkprof.so"
}

# Prints the driver's major CUDA version, and fails if it has no GPU. It asks the driver itself:
# containers often have a GPU and no nvidia-smi.
gpu_driver_major() {
    python3 - 2>/dev/null <<'PYTHON'
import ctypes, sys
driver, count, version = ctypes.CDLL("libcuda.so.1"), ctypes.c_int(), ctypes.c_int()
if driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count)) or count.value == 0:
    sys.exit(1)
driver.cuDriverGetVersion(ctypes.byref(version))
print(version.value // 1000)
PYTHON
}

have_gpu() {
    gpu_driver_major >/dev/null
}

# Prints the first nsys of these, if any: KPROF_NSYS, the one from scripts/setup, the one on PATH.
find_nsys() {
    local fetched=$cache/nsys/target-linux-x64/nsys
    if [[ -n ${KPROF_NSYS:-} ]]; then
        echo "$KPROF_NSYS"
    elif [[ -x $fetched ]]; then
        echo "$fetched"
    else
        command -v nsys || true
    fi
}
