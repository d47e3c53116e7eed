# What the scripts of this directory share. Each sources this, and then runs at the project's root.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

cache=${XDG_CACHE_HOME:-$HOME/.cache}/sdfuse-dev
venv=$cache/venv
directory=build options=()

as_root() { if ((EUID == 0)); then "$@"; else sudo "$@"; fi; }

# Debian 12 has LLVM 22 only in its security suite, which a system from debootstrap does not list.
add_security_suite() {
  local mirror list=/etc/apt/sources.list.d/bookworm-security.list
  mirror=$(apt-get indextargets --format '$(SITE)' 'Origin: Debian' 'Codename: bookworm' | sed -n 1p)
  [[ $mirror ]] || { echo "apt has no clang-22, and no source for Debian 12" >&2 && exit 1; }
  echo "Adding Debian's security suite, which has LLVM 22, as $list" >&2
  as_root tee "$list" <<<"deb $mirror-security bookworm-security main" >&2
  as_root apt-get update
}

# install_system_packages [FURTHER...]
install_system_packages() {
  local packages=(
    ccache clang-22 clang-format-22 clang-tidy-22 cmake dataset-fashion-mnist flatbuffers-compiler
    g++ gcc git libbenchmark-dev libclang-rt-22-dev libcli11-dev libcsv-dev libflatbuffers-dev
    libgmock-dev libgtest-dev libmlir-22-dev libonnx-dev libprotobuf-dev libzip-dev libzstd-dev
    lld-22 llvm-22-dev llvm-22-tools maven mlir-22-tools ninja-build nlohmann-json3-dev
    openjdk-17-jdk-headless patchelf protobuf-compiler python3-dev python3-venv xz-utils zlib1g-dev
  )
  packages+=("$@")
  local installed
  installed=$(dpkg-query --show --showformat='${db:Status-Status}\n' "${packages[@]}" 2>/dev/null |
    grep -cx installed || true)
  ((installed < ${#packages[@]})) || return 0

  as_root apt-get update
  apt-cache show clang-22 &>/dev/null || add_security_suite
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install --yes --no-install-recommends "${packages[@]}"
}

# Puts the tools of pyproject.toml's `dev` group on the PATH.
enter_python_environment() {
  if ! cmp --silent pyproject.toml "$venv/pyproject.toml"; then
    [[ -x $venv/bin/pip ]] || /usr/bin/python3 -m venv "$venv"
    "$venv/bin/pip" install --quiet 'pip>=25.1'
    "$venv/bin/pip" install --group dev
    cp pyproject.toml "$venv/"
  fi
  PATH=$venv/bin:$PATH
}

# build [TARGET...]: sets up the machine, and builds with the Python package in build/python.
# A script may set `directory` and CMake's `options` first.
build() {
  install_system_packages
  enter_python_environment
  cmake -S . -B "$directory" -G Ninja -DSDFUSE_BUILD_PYTHON=ON -DPython_EXECUTABLE="$venv/bin/python" \
    -DSDFUSE_BUILD_JAVA=ON "${options[@]}" --log-level=WARNING >&2
  cmake --build "$directory" --parallel "$(nproc)" --target "${@:-all}" >&2
}

maven() { mvn --batch-mode --no-transfer-progress --file bindings/java/pom.xml "$@"; }
