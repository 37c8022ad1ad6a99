#!/usr/bin/env bash
# Runs a command that needs the device opencl:0: the installed driver's, or else Oclgrind's.
set -euo pipefail

if (($# < 2)) || [[ $1 != driver && $1 != oclgrind ]]; then
  echo "usage: $0 driver|oclgrind COMMAND [ARGUMENTS]" >&2
  exit 2
fi
which=$1
shift
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export POCL_CACHE_DIR=$scratch/pocl

if [[ $which == oclgrind ]]; then
  echo "${HEDDLE_OCLGRIND:-/usr/lib/oclgrind/liboclgrind-rt-icd.so}" >"$scratch/oclgrind.icd"
  export OCL_ICD_VENDORS=$scratch OCLGRIND_DATA_RACES=1 OCLGRIND_LOG=$scratch/log
  # Its optimiser makes intrinsics that it cannot run.
  export OCLGRIND_BUILD_OPTIONS=-cl-opt-disable
  export OCLGRIND_LOCAL_MEM_SIZE=65536 OCLGRIND_GLOBAL_MEM_SIZE=1073741824
fi

devices=$("$(dirname "$0")/../tools/heddle-run/heddle-run" --devices)
if [[ $devices != *opencl:0* ]]; then
  echo "there is no OpenCL device for '$which'; tools/dev.sh test installs one" >&2
  [[ ${HEDDLE_CI:-} ]] && exit 1
  exit 77 # CTest takes this as a skip.
fi

status=0
"$@" || status=$?
# Oclgrind's reports do not change the exit status.
if [[ -s $scratch/log ]]; then
  head -n 100 "$scratch/log" >&2
  exit 1
fi
exit $status
