# shellcheck shell=bash
# Sets up a build for glibc 2.28 with this machine's compiler. That glibc, and libraries that work
# with it, come from conda-forge.
# shellcheck source=scripts/installing.sh
source "$(dirname "${BASH_SOURCE[0]}")/installing.sh"

old=$cache/glibc-2.28
old_root=$old/$(uname -m)-conda-linux-gnu/sysroot
old_platform=linux-$(uname -m | sed s/x86_64/64/)
old_packages=("sysroot_$old_platform ==2.28" "kernel-headers_$old_platform ==4.18.0"
    'bzip2 ==1.0.8' 'elfutils ==0.194' 'jansson ==2.15.0' 'liblzma ==5.8.3' 'liblzma-devel ==5.8.3'
    'libgcc ==16.2.0' 'libstdcxx ==16.2.0'
    'libsqlite ==3.54.1' 'libunwind ==1.8.3' 'libzlib ==1.3.2'
    'util-linux ==2.42.2' 'xxhash ==0.8.3' 'zlib ==1.3.2' 'zstd ==1.5.7')

fill_old_glibc() {
    local ready=$1 download=$2 package library
    shift 2
    pip_install "$conda_client"
    "$venv/bin/python" scripts/conda_fetch.py "$@" "$download"
    mv "$download"/prefix/{*-conda-linux-gnu,conda-meta,include,lib} "$ready"
    sed -i "s|$download/prefix|$old|g" "$ready"/lib/pkgconfig/*.pc
    mkdir -p "$ready/licenses/static"
    for package in "$download"/packages/*/info/licenses; do
        mv "$package" "$ready/licenses/$(basename "${package%/info/*}")"
    done
    # These are linked statically from this machine: conda-forge has no libiberty, and its ncurses
    # cannot read the system's terminfo files.
    for library in iberty ncursesw tinfo; do
        cp "$(cc -print-file-name=lib$library.a)" "$ready/lib"
    done
    sed '/^Libs:/s/.*/Libs: -lncursesw -ltinfo -ldl/' \
        "$(pkg-config --variable=pcfiledir ncursesw)/ncursesw.pc" >"$ready/lib/pkgconfig/ncursesw.pc"
    for package in libiberty libncurses; do
        cp "/usr/share/doc/$package-dev/copyright" "$ready/licenses/static/$package"
    done
}

# Downloads the old libraries, and makes the compiler and pkg-config use them.
use_old_glibc() {
    scripts/setup build
    lock_cache
    apt_install libncurses-dev patchelf
    fetch glibc-2.28 fill_old_glibc "${old_packages[@]}"
    unlock_cache
    # Debian's gcc looks in this machine's folders before a sysroot's, unless -B says otherwise.
    export CFLAGS="--sysroot=${old_root@Q} -B${old_root@Q}/usr/lib64 -isystem ${old@Q}/include"
    # /usr/include is searched last, for the static libraries' headers and for a packaged CUDA.
    CFLAGS+=" -idirafter /usr/include -idirafter /usr/include/$(cc -print-multiarch)"
    export LDFLAGS="$CFLAGS -L${old_root@Q}/usr/lib64 -L${old@Q}/lib"
    export CXXFLAGS=$CFLAGS PKG_CONFIG_LIBDIR=$old/lib/pkgconfig
    unset PKG_CONFIG_PATH LIBRARY_PATH CPATH
}
