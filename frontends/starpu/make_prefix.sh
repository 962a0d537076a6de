#!/bin/sh
# Usage: make_prefix.sh NAME LIBDIR HEADERS PKGCONFIGDIR
# Makes LIBDIR/NAME look like the prefix of a StarPU, with links to an installed Rigel. NAME is the
# package that it stands for: rigel-starpu or rigel-starpu-cpu.
set -eu
name=$1 libdir=$2 headers=$3 packages=$4
prefix=$libdir/$name
mpi_package=$packages/$(echo "$name" | sed 's/starpu/starpumpi/').pc

rm -rf "$prefix"
mkdir -p "$prefix/lib" "$prefix/include/starpu/1.4"
ln -s .. "$prefix/lib/pkgconfig"
ln -s 1.4 "$prefix/include/starpu/1.3"
ln -s 1.4 "$prefix/include/starpu/1.2"

# The links are relative, so that the tree can be moved. Their targets may be installed later.
link() { ln -sr "$1" "$prefix/$2"; }

for header in "$headers"/*.h "$headers/schedulers"; do
    link "$header" include/starpu/1.4
done
if grep -q STARPU_USE_CUDA "$packages/$name.pc"; then
    link "$headers/with_cuda/starpu_rigel_with_cuda.h" include/starpu/1.4
fi

# add_library KIND PACKAGE NEEDED, where KIND is starpu or starpumpi. The loader looks here for that
# library, and for the one of Rigel's that it needs, if the program was linked through this prefix.
add_library() {
    link "$libdir/librigel-$1.so.0" lib
    link "$libdir/$3.so.0" lib
    for version in 1.2 1.3 1.4; do
        ln -s "librigel-$1.so.0" "$prefix/lib/lib$1-$version.so"
        sed -e "s/^Name:.*/Name: $1/; s/^Version:.*/Version: 1.4.0/" \
            -e "s/^Requires: rigel-starpu.*/Requires: starpu-$version/" "$2" >"$prefix/$1-$version.pc"
    done
    cp "$prefix/$1-1.4.pc" "$prefix/lib$1.pc"
}

add_library starpu "$packages/$name.pc" librigel
if [ -e "$mpi_package" ]; then
    link "$headers/with_mpi/starpu_rigel_with_mpi.h" include/starpu/1.4
    add_library starpumpi "$mpi_package" librigel-mpi
fi
