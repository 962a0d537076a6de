# shellcheck shell=bash disable=SC2154 # scripts/release-check sets the variables
# The check in a minimal Debian, where what is optional is really absent.

# inside USER FOLDER COMMAND...: the mounts are private, and end with the command.
inside() {
    local - && set +x
    # shellcheck disable=SC2016 # for the inner shell
    unshare --mount sh -ec 'mount -t proc proc "$0/proc"; mount -t sysfs -o ro sysfs "$0/sys"; exec "$@"' "$root" \
        chroot --userspec "$1:$1" "$root" env -i -C "$2" HOME="$2" PATH=/usr/local/bin:/usr/sbin:/usr/bin \
        DEBIAN_FRONTEND=noninteractive bash -c "$(script_for "${@:3}")"
}

# give USER FOLDER: unpacks the tarball as FOLDER/source.
give() {
    mkdir -p "$root$2"
    unpack "$root$2/source"
    chown -R "$1:$1" "$root$2"
}

add_packages() { inside 0 / apt-get install -y -qq --no-install-recommends "$@" >/dev/null; }

bare_user() {
    local user=65534 home=/home/user absent
    give $user $home
    inside $user $home fails_with 'As root, run: apt-get install gcc' source/scripts/demo
    add_packages gcc libc6-dev make pkg-config libhwloc-dev cmake
    rm -f "$root"/usr/bin/{auto,aclocal}* # Debian's hwloc brings them along
    for absent in c++ gfortran git sudo; do [ ! -e "$root/usr/bin/$absent" ]; done
    for absent in cuda mpi fortran blas png hdf5; do
        inside $user $home/source/build fails_with "--with-$absent cannot be honoured" \
            ../configure --quiet --config-cache --with-$absent
    done
    rm -r "$root$home/source/build"
    inside $user $home install_and_use source gcc "${options[@]}"
}

# The default prefix, where programs need no variable at all.
bare_root() {
    give 0 /root
    inside 0 /root prints 'Installing: g++ libpng-dev' source/scripts/demo "${options[@]}"
    inside 0 /root make -C source/build install
    inside 0 /root bash -ec 'rigel info; cc source/examples/minimal.c -lrigel; ./a.out'
    inside 0 /root make -C source/build uninstall
    [ -z "$(find "$root/usr/local" -iname '*rigel*')" ]
}

check_bare() {
    local root=$work/bare
    if [ "$(id -u)" != 0 ]; then
        echo "skipped: debootstrap needs root"
        exit 77
    fi
    need_packages debootstrap
    # shellcheck disable=SC1091 # the system's file
    debootstrap --variant=minbase "$(. /etc/os-release && echo "$VERSION_CODENAME")" "$root"
    bare_user
    bare_root
}
