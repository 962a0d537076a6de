# shellcheck shell=bash
# What the scripts share. Sourcing this changes to the top of the tree.
cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit

BUILD_PACKAGES=(gcc g++ make pkg-config libhwloc-dev libpng-dev)
# A tarball needs none of these.
[ -x configure ] && [ ! -e .git ] || BUILD_PACKAGES+=(autoconf automake libtool)
# shellcheck disable=SC2034 # for the scripts that test
TEST_PACKAGES=(libcmocka-dev libjansson-dev libopenblas-dev liblapacke-dev gfortran cmake graphviz
    libstarpu-dev libopenmpi-dev openmpi-bin mandoc libhdf5-dev python3-h5py
    python3-dev python3-venv)
# shellcheck disable=SC2034 # for scripts/lint
LINT_PACKAGES=(clang-format clang-tidy shellcheck abigail-tools)

# Installs those of the Debian packages that are missing. Where it cannot, it names them and goes
# on: they may be there under other names, and configure says what is not.
need_packages() {
    if ! command -v dpkg-query >/dev/null || ! command -v apt-get >/dev/null; then
        echo "This needs your system's equivalents of the Debian packages: $*" >&2
        return
    fi
    local package missing=() as_root=()
    for package in "$@"; do
        dpkg-query -W -f '${Status}\n' "$package" 2>/dev/null | grep -q 'ok installed' ||
            missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    [ "$(id -u)" = 0 ] || as_root=(sudo)
    if [ ${#as_root[@]} -gt 0 ] && ! command -v sudo >/dev/null; then
        echo "Some packages are missing. As root, run: apt-get install ${missing[*]}" >&2
        return
    fi
    echo "Installing: ${missing[*]}" >&2
    "${as_root[@]}" apt-get update -qq >&2 || true
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null ||
        echo "Could not install them. As root, run: apt-get install ${missing[*]}" >&2
}

# make_variable FOLDER NAME...: prints those variables of the folder's Makefile, on one line.
make_variable() {
    make -s --no-print-directory -C "$1" --eval "show: ; @echo \$(foreach name,${*:2},\$(\$(name)))" show | tail -n 1
}

PYTHON_VENV=$PWD/build/python/venv

# install_python [GROUP]...: installs the Python package in $PYTHON_VENV, with those dependency groups
# of pyproject.toml. It sees the system's packages too, such as CuPy and PyTorch. Returns 77 if
# Python is too old.
install_python() {
    local wanted pip=("$PYTHON_VENV/bin/python" -m pip install --quiet --disable-pip-version-check)
    python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null || return 77
    [ -x "$PYTHON_VENV/bin/python" ] || python3 -m venv --system-site-packages "$PYTHON_VENV" || return
    mapfile -t wanted < <(python3 -c 'import sys, tomllib
project = tomllib.load(open("pyproject.toml", "rb"))
groups = (project["dependency-groups"][name] for name in sys.argv[1:])
print(*project["build-system"]["requires"], *sum(groups, []), sep="\n")' "$@")
    # Without isolation, the build's folder serves again.
    "${pip[@]}" "${wanted[@]}" && "${pip[@]}" --no-build-isolation --config-settings build-dir=build/python/cmake .
}

# build FOLDER [CONFIGURE OPTION]...
# Keeps the folder's earlier options unless new ones are given, or packages have arrived since.
build() {
    local folder=$1 top=$PWD
    shift
    need_packages "${BUILD_PACKAGES[@]}"
    [ -x configure ] || ./autogen.sh >/dev/null 2>&1 || ./autogen.sh
    mkdir -p "$folder"
    if [ ! -f "$folder/Makefile" ] || { [ $# -gt 0 ] && [ "$*" != "$(cat "$folder/options" 2>/dev/null)" ]; }; then
        [ ! -f "$folder/Makefile" ] || make -s -C "$folder" clean >/dev/null
        (cd "$folder" && "$top/configure" --quiet "$@" && echo "$*" >options)
    elif [ /var/lib/dpkg/status -nt "$folder/config.status" ]; then
        (cd "$folder" && ./config.status --quiet --recheck >/dev/null && ./config.status --quiet)
    fi
    make -s -C "$folder" -j "$(nproc)" V=0 >/dev/null
}

# The same, with the tests' programs.
build_tests() {
    build "$@"
    make -s -C "$1" -j "$(nproc)" V=0 test-programs >/dev/null
}
