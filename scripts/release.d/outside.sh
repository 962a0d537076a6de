# shellcheck shell=bash
# What a new user does. These functions are also sent to another user's shell, so they use only
# their arguments and each other.

# install_from SOURCE PREFIX [CONFIGURE OPTION]...: keeps two examples, and removes the source.
install_from() {
    local source=$1 prefix=$2
    shift 2
    mkdir "$source/build" outside
    cp -r "$source"/examples/{minimal.c,mpi/heat.c,fortran/heat.F90} outside
    (cd "$source/build" && ../configure --prefix="$prefix" "$@" && make -j "$(nproc)" && make install)
    rm -rf "$source"
}

# prints WORDS COMMAND...
prints() {
    local output
    output=$("${@:2}" 2>&1) || { echo "$output" && return 1; }
    echo "$output"
    [[ $output == *"$1"* ]]
}

# fails_with WORDS COMMAND...
fails_with() {
    local output
    if output=$("${@:2}" 2>&1); then return 1; fi
    echo "$output"
    [[ $output == *"$1"* ]]
}

# use_pkg_config PREFIX LIBDIR COMPILER
# shellcheck disable=SC2046 # the flags are words
use_pkg_config() (
    cd outside || exit
    export PKG_CONFIG_PATH=$2/pkgconfig
    "$1/bin/rigel" info
    [ ! -e "$1/bin/rigel-sph" ] || "$1/bin/rigel-sph" --version
    "$3" minimal.c $(pkg-config --cflags --libs rigel)
    prints '10 20 30 40' ./a.out
    printf '#include <starpu.h>\nint main(void) { return starpu_init(0) || (starpu_shutdown(), 0); }' >starpu.c
    "$3" starpu.c $(PKG_CONFIG_PATH=$2/rigel-starpu pkg-config --cflags --libs starpu-1.4)
    ./a.out
    if command -v nvcc; then
        nvcc minimal.c $(pkg-config --cflags --libs rigel)
        prints '10 20 30 40' ./a.out
    fi
    if pkg-config --exists rigel-mpi; then
        "$3" heat.c $(pkg-config --cflags --libs rigel-mpi)
        ./a.out
    fi
    if pkg-config --exists rigel-fortran; then
        gfortran heat.F90 $(pkg-config --cflags --libs rigel-fortran)
        prints 'total heat 1000.000' ./a.out
    fi
)

# use_cmake COMPILER [CMAKE OPTION]...
use_cmake() (
    cd outside || exit
    cat >CMakeLists.txt <<END
cmake_minimum_required(VERSION 3.18)
project(outside C)
find_package(Rigel REQUIRED)
add_executable(minimal minimal.c)
target_link_libraries(minimal Rigel::rigel)
END
    CC=$1 cmake -S . -B made "${@:2}"
    cmake --build made
    prints '10 20 30 40' made/minimal
)

# install_and_use SOURCE COMPILER [CONFIGURE OPTION]...: in a prefix under the current folder.
install_and_use() {
    install_from "$1" "$PWD/prefix" CC="$2" "${@:3}"
    use_pkg_config "$PWD/prefix" "$PWD/prefix/lib" "$2"
    use_cmake "$2" -DCMAKE_PREFIX_PATH="$PWD/prefix"
}

# script_for COMMAND...: a bash script that runs it, with these functions.
script_for() {
    declare -f install_from prints fails_with use_pkg_config use_cmake install_and_use
    echo "set -euxo pipefail; ${*@Q}"
}
