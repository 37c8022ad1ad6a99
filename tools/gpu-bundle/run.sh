#!/usr/bin/env bash
# Runs Heddle's tests and benchmark on this machine's GPUs.
set -uo pipefail

usage() {
  cat <<'END'
usage: run [all [COUNT [BENCH OPTIONS]]]  everything, with COUNT fuzzed kernels of each kind (500)
       run gpus                           list the GPUs
       run tests [GOOGLETEST OPTIONS]     the conformance and arithmetic tests, on every device
       run fuzz [OPTIONS]                 heddle-fuzz
       run bench [OPTIONS] ROW...         heddle-bench, which has no first-compile row here
END
}

here=$(cd "$(dirname "$0")" && pwd)
export LD_LIBRARY_PATH=$here/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}

# The system's C and C++ libraries suit its drivers. Ours serve only where those are too old.
loader=()
if ! LD_BIND_NOW=1 "$here/bin/heddle-bundle" bench --help >/dev/null 2>&1; then
  echo "this system's C or C++ library is too old, so the bundle's are used" >&2
  loader=("$here"/base/ld-linux* --library-path "$here/base:$LD_LIBRARY_PATH")
fi

start() { ${loader[@]+"${loader[@]}"} "$here/bin/$1" "${@:2}"; }
heddle() { start heddle-bundle "$@"; }

bench() {
  if [[ -f $here/kernels.fatbin ]]; then set -- --fatbin="$here/kernels.fatbin" "$@"; fi
  heddle bench "$@"
}

summary='' status=0
step() {
  local outcome=passed
  printf '\n== %s\n' "$1"
  "${@:2}" </dev/null || outcome=FAILED status=1
  summary+="$outcome  $1"$'\n'
}

all() {
  local count=${1:-500} gpus gpu chip kernels
  gpus=$(heddle gpus) || exit 1
  step "runtime tests on the host" start RuntimeTests --gtest_brief=1
  while read -r gpu chip; do
    step "tests on $gpu ($chip)" \
      heddle tests --gtest_brief=1 --gtest_filter="*/${gpu/:/_}:*/${gpu/:/_}_*"
    for kernels in loops threads tiles; do
      step "fuzzed $kernels on $gpu ($chip)" \
        heddle fuzz --device "$gpu" --kernels $kernels --count "$count"
    done
    if [[ $gpu == opencl:* ]]; then step "benchmark on $gpu" bench "${@:2}" --opencl="$gpu" opencl; fi
  done <<<"$gpus"
  if [[ $gpus == *cuda:0* ]]; then
    step "benchmark on cuda:0" bench "${@:2}" registers to-ptx \
      gpu-{add,clamp,row-max,escape-time,search,tree-sum,launch}
  fi
  printf '\n== summary\n%s' "$summary"
  exit $status
}

case ${1:-all} in
all) all "${@:2}" ;;
gpus | tests | fuzz) heddle "$@" ;;
bench) bench "${@:2}" ;;
help | -h | --help) usage ;;
*)
  usage >&2
  exit 2
  ;;
esac
