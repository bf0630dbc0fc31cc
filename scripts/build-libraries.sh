#!/bin/sh
# Gives an assembled runtime its own loader and libraries, so that it runs in a container with any C library, or none.
set -eu
runtime=$1/bin/runtime
lib=$1/lib
mkdir "$lib"

loader=$(patchelf --print-interpreter "$runtime")
# koffi also holds a build for musl, which nothing here loads.
addons=$(find "$1/node_modules" -name '*.node' -not -path '*musl*')
for library in $(ldd "$runtime" $addons | awk '$2 == "=>" { print $3 }' | sort -u) "$loader"; do
  install -m 755 "$library" "$lib/"
done
# Unlike RUNPATH, RPATH also serves the libraries' own needs, and the addons'.
patchelf --set-interpreter "$lib/${loader##*/}" --force-rpath --set-rpath "$lib" "$runtime"

# Not for the runtime: `attach` lends it to a container that cannot otherwise name the lab's login uid.
install -m 644 /usr/lib/libnss_extrausers.so.2 "$lib/"
