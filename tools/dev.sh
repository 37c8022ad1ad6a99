#!/usr/bin/env bash
# Installs what a command needs on Debian 12, builds it and runs it.
set -euo pipefail

usage() {
  cat <<'END'
usage: tools/dev.sh COMMAND [ARGUMENTS]

  demo [FILE.png]    draw a Julia set, and time it against a plain C++ loop
  test [CTEST ARGS]  run the tests; for example, test -R Runtime
  bench [ROWS]       install the peers and race them; bench --help lists the rows and options
  soak [OPTIONS]     compile, call, cancel, save and fork on 16 threads for 30 minutes
  package            make a .deb and a tarball in the build folder
  gpu-bundle         pack the tests and the benchmark for a GPU machine that has no LLVM
  lint               run clang-format, clang-tidy, ruff and mypy, and compile each file alone

HEDDLE_PRESET picks the build: release (the default), debug, sanitize or sanitize-threads.
END
}

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
preset=${HEDDLE_PRESET:-release}
build=$root/build/$preset
jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}

# LLVM's CMake files name Polly, zlib and zstd, but its package does not depend on them.
packages=(
  g++ cmake make ninja-build pkgconf lld-22 liblld-22-dev llvm-22-dev llvm-22-tools libpolly-22-dev
  zlib1g-dev libzstd-dev libtbb-dev libsleef-dev libpng-dev libgtest-dev libgmock-dev rocm-device-libs
  libboost-context-dev libmpfr-dev libdlpack-dev libcli11-dev dpkg-dev file git
)
[[ $preset == release ]] || packages+=(clang-22 libclang-rt-22-dev)
matplotlib=matplotlib==3.11.2
# mypy reads the type annotations of matplotlib.
python_tools=(ruff==0.17.5 mypy==2.4.1 "$matplotlib")
python_peers=(halide==21.0.0 numba==0.68.1 apache-tvm==0.27.0.post1)
nvdisasm=nvidia-cuda-nvdisasm==13.5.76
ispc_packages=(ispc libllvm19 libc6 libstdc++6 libgcc-s1 libxml2 libz3-4 libedit2 libffi8)
pocl=(pocl-opencl-icd ocl-icd-libopencl1)
# Only one lesson of the tutorial needs these.
mpi=(libopenmpi-dev openmpi-bin)

# Installs the usual packages and those named, if any is missing.
install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "This is not Debian; assuming the equivalents of: ${packages[*]} $*" >&2
    return
  fi
  local package missing=() as_root=()
  for package in "${packages[@]}" "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  echo "Installing ${missing[*]}" >&2
  ((EUID == 0)) || as_root=(sudo)
  # An unrelated source may be out of reach; if one that matters is, installing says so.
  "${as_root[@]}" apt-get update -qq || true
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq -y --no-install-recommends "${missing[@]}"
}

# install_python_packages VENV PACKAGE...
install_python_packages() {
  [[ -x $1/bin/pip ]] || python3 -m venv "$1"
  "$1/bin/pip" install --quiet --disable-pip-version-check "${@:2}"
}

# Sets `ispc` to the one on PATH, or else to Debian 13's, since Debian 12 has none. That one is
# unpacked under build/ with the libraries it needs, and the system's packages do not change.
install_ispc() {
  ispc=$(command -v ispc) && return
  local folder=$root/build/bench-ispc mirror package
  ispc=$folder/ispc
  [[ -x $ispc ]] && return
  # shellcheck disable=SC2016 # apt expands this field.
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
  [[ $mirror ]] || return

  echo "Unpacking ISPC from Debian 13" >&2
  rm -rf "$folder"
  mkdir -p "$folder"/apt/{lists/partial,cache,none} || return
  : >"$folder/apt/status"
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror trixie main" \
    >"$folder/apt/sources.list"
  cat >"$folder/apt/config" <<END
Dir::Etc::sourcelist "$folder/apt/sources.list";
Dir::Etc::sourceparts "$folder/apt/none";
Dir::State::lists "$folder/apt/lists";
Dir::State::status "$folder/apt/status";
Dir::Cache "$folder/apt/cache";
APT::Sandbox::User "$(id -un)";
// The system's hooks would work on the system's own lists and caches.
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
END
  (cd "$folder/apt" && apt-get -c config -qq update &&
    apt-get -c config -qq download "${ispc_packages[@]}") || return
  for package in "$folder"/apt/*.deb; do dpkg -x "$package" "$folder" || return; done
  rm -r "$folder/apt"

  cat >"$ispc" <<'END'
#!/bin/sh
# ISPC needs a newer C library than the system's, so it runs through that library's own loader.
usr=$(dirname "$(readlink -f "$0")")/usr
lib=$usr/lib/x86_64-linux-gnu
exec "$lib/ld-linux-x86-64.so.2" --library-path "$lib" "$usr/bin/ispc" "$@"
END
  chmod +x "$ispc"
}

# Some tests read the machine code that ptxas makes, and not every CUDA toolkit has nvdisasm.
install_disassembler() {
  command -v ptxas >/dev/null && ! command -v nvdisasm >/dev/null || return 0
  local venv=$root/build/nvdisasm
  install_python_packages "$venv" "$nvdisasm"
  PATH=$PATH:$(dirname "$venv"/lib/python*/site-packages/nvidia/cu13/bin/nvdisasm)
}

configure() {
  cmake -S "$root" --preset "$1" --log-level=WARNING >/dev/null
}

build_target() {
  configure "$preset"
  cmake --build "$build" --parallel "$jobs" --target "$1"
}

lint() {
  cd "$root"
  local venv=build/lint/venv
  configure lint
  install_python_packages $venv "${python_tools[@]}"

  $venv/bin/ruff check --no-cache tools test
  $venv/bin/ruff format --no-cache --check tools test
  $venv/bin/mypy --strict --cache-dir build/lint/mypy tools
  find include lib tools unittests test docs -type f \( -name '*.h' -o -name '*.c' -o -name '*.cpp' \) \
    -exec clang-format-22 --dry-run --Werror {} +
  run-clang-tidy-22 -p build/lint -j "$jobs" -quiet
  configure lint-includes
  python3 tools/check_includes.py build/lint-includes --jobs "$jobs"
}

command=${1:-}
shift || true
case $command in
demo)
  install_packages
  build_target heddle-demo
  "$build/bin/heddle-demo" "$@"
  ;;
test)
  install_packages gdb python3-matplotlib python3-venv "${mpi[@]}" "${pocl[@]}" oclgrind opencl-c-headers
  install_disassembler
  build_target all
  cd "$root"
  ctest --preset "$preset" --parallel "$jobs" "$@"
  ;;
bench)
  install_packages clang-22 "${pocl[@]}" libopenblas0-serial python3-venv
  venv=$root/build/bench-venv
  install_python_packages "$venv" "$matplotlib"
  for peer in "${python_peers[@]}"; do
    install_python_packages "$venv" "$peer" || echo "Going on without $peer" >&2
  done
  install_ispc || echo "Going on without ISPC, which takes a Debian mirror to install" >&2
  build_target heddle-bench
  "$build/bin/heddle-bench" --python="$venv/bin/python" --ispc="$ispc" --out="$build/figures" "$@"
  ;;
soak)
  install_packages
  build_target heddle-soak
  "$build/tools/heddle-soak/heddle-soak" "$@"
  ;;
package)
  install_packages
  build_target package
  ;;
gpu-bundle)
  install_packages
  build_target gpu-bundle
  ;;
lint)
  install_packages clang-22 libclang-rt-22-dev clang-format-22 clang-tidy-22 python3-venv "${mpi[@]}"
  lint
  ;;
help | -h | --help) usage ;;
*)
  usage >&2
  exit 2
  ;;
esac
