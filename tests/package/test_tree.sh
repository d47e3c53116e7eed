#!/usr/bin/env bash
# Installs a build, moves the tree, and uses it from a separate project that GCC builds.
#
#   test_tree.sh BUILD VERSION
set -euxo pipefail

build=$1 version=$2 here=$(dirname "$(realpath "$0")")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

cmake --install "$build" --prefix "$scratch/installed" >/dev/null
mv installed "moved tree"
tree="$scratch/moved tree"

for language in C CXX; do
  CC=gcc CXX=g++ cmake -S "$here/consumer" -B $language -G Ninja --log-level=WARNING \
    -DCMAKE_PREFIX_PATH="$tree" -DLANGUAGE=$language -DVERSION="$version"
  cmake --build $language
  $language/consumer "$version"
  [[ $(ninja -C $language -t deps | grep -cE "/(llvm|mlir)[/-]|$build/|/jit/include/") == 0 ]]
done

for program in sdfuse sdfuse-opt; do
  [[ $("$tree/bin/$program" --version) == "$program $version"* ]]
  [[ $(ldd "$tree/bin/$program") != *"$build/"* ]]
done
cd "$tree/share/doc/sdfuse"
ls LICENSE NOTICE third-party/{llvm-22,libcsv}.txt
