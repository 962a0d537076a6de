# shellcheck shell=bash disable=SC2154,SC2164 # scripts/release-check sets the variables, and -e
# The checks that run on this system. Each has a folder of its own.

AS_NOBODY=(setpriv --reuid 65534 --regid 65534 --clear-groups)

enter() { mkdir "$work/$1" && cd "$work/$1"; }
unpack() { mkdir "$1" && tar -xzf "$work/rigel.tar.gz" -C "$1" --strip-components 1 --no-same-owner; }

# Runs a command of outside.sh without root, with the current folder as its home.
as_user() {
    local - drop_root=() && set +x
    if [ "$(id -u)" = 0 ]; then
        chown -R 65534:65534 .
        drop_root=("${AS_NOBODY[@]}")
    fi
    HOME=$PWD "${drop_root[@]}" bash -c "$(script_for "$@")"
}

check_options() {
    local off=(--without-{cuda,mpi,fortran,blas,png,hdf5}) configure
    enter options
    unpack source
    configure=(source/configure --quiet --config-cache "${off[@]}")
    prints 'no: leave out --without-mpi' "${configure[@]}"
    fails_with 'unrecognized options: --with-cude' "${configure[@]}" --with-cude
    fails_with '--with-cuda cannot be honoured' "${configure[@]}" --with-cuda="$PWD"
    fails_with 'exclude each other' "${configure[@]}" --with-cuda-arch=90
    fails_with '--with-mpi cannot be honoured' "${configure[@]}" --with-mpi="$PWD"
    fails_with '--with-fortran takes no value' "${configure[@]}" --with-fortran=gfortran
}

check_distcheck() {
    enter distcheck
    unpack source
    source/configure "${options[@]}"
    make -j "$(nproc)" distcheck DISTCHECK_CONFIGURE_FLAGS="${options[*]@Q}"
    grep -qE '^[1-9][0-9]* passed, 0 failed' "$work/distcheck.log"
}

check_scripts() {
    local tool
    enter scripts
    unpack source
    mkdir absent
    for tool in git auto{conf,header,m4te,make,reconf} aclocal {aclocal,automake}-1.{16,17,18}; do
        ln -s /bin/false "absent/$tool"
    done
    PATH=$PWD/absent:$PATH ONLY=release_tests source/scripts/test "${options[@]}"
}

check_tarball() {
    enter tarball
    unpack source
    as_user install_and_use source clang "${options[@]}"
}

check_clone() {
    enter clone
    git clone -q "file://$work/rigel.git" source
    as_user source/autogen.sh
    as_user install_and_use source gcc "${options[@]}"
}

# use_python FOLDER WHAT: one pip install in a new environment, and then the manual's first program.
use_python() {
    python3 -m venv "$1"
    "$1/bin/pip" install "$2"
    prints '[2. 2. 2. ... 2. 2. 2.]' "$1/bin/python" axpy.py
}

check_python() {
    enter python
    unpack source
    awk '/^```$/ && is_inside { exit } is_inside; /^```python/ { is_inside = 1 }' source/docs/python.md >axpy.py
    use_python from_git "git+file://$work/rigel.git"
    from_git/bin/pip install auditwheel patchelf
    from_git/bin/pip wheel --no-deps --wheel-dir plain ./source
    PATH=$PWD/from_git/bin:$PATH auditwheel repair --wheel-dir portable plain/*.whl
    use_python from_wheel portable/*.whl
    from_wheel/bin/pip install pytest
    (cd source && ../from_wheel/bin/python -m pytest)
    command -v micromamba || return 0
    micromamba create -y -p "$PWD/free" --override-channels -c conda-forge python-freethreading pip
    free/bin/pip install ./source pytest
    cd source && ../free/bin/python -m pytest
}

check_staged() {
    enter staged
    unpack source
    DESTDIR=$PWD/stage install_from source "$PWD/prefix" --libdir="$PWD/prefix/lib64" "${options[@]}"
    [ ! -e prefix ]
    mv "stage$PWD/prefix" prefix
    rm -r stage
    use_pkg_config "$PWD/prefix" "$PWD/prefix/lib64" cc
    # Debian's CMake does not look in lib64.
    use_cmake cc -DRigel_DIR="$PWD/prefix/lib64/cmake/Rigel"
}
