#!/usr/bin/env bash
# Usage: tests/docs/install.sh BUILD ROOT
# Installs the build under ROOT, unless it is there and up to date: the samples of all pages share
# one install. The caller holds the lock on BUILD, since libtool may relink there.
set -euo pipefail
build=$1 root=$2 top=$(dirname "$0")/../..

if [ -e "$root/complete" ]; then
    changed=$(find "$build"/{Makefile,*.la,*.pc} "$top"/{include,cmake,man,frontends} -newer "$root/complete")
    changed+=$(find "$build" "$build/tools" -maxdepth 1 \( -name 'rigel*' -o -name '*.a' \) -newer "$root/complete")
    [ -n "$changed" ] || exit 0
fi
rm -rf "$root"
MAKEFLAGS='' make -s -C "$build" install DESTDIR="$root"
find "$root" -name '*.pc' -exec sed -Ei "s#^(prefix|exec_prefix|libdir|includedir)=/#\\1=$root/#" {} +
touch "$root/complete"
