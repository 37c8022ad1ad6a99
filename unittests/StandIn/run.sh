#!/usr/bin/env bash
# Runs a command with the stand-in drivers, which lie beside the copy of this in a build folder.
set -euo pipefail

if (($# < 2)); then
  echo "usage: $0 CHIP[,CHIP...] COMMAND [ARGUMENTS]" >&2
  exit 2
fi
export HEDDLE_STAND_IN=$1
shift
LD_LIBRARY_PATH=$(cd "$(dirname "$0")" && pwd)${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
export LD_LIBRARY_PATH OCL_ICD_VENDORS=/nonexistent # so that these are the only GPUs

if [[ $HEDDLE_STAND_IN == *sm_* && ! -v HEDDLE_STAND_IN_PTXAS ]]; then
  HEDDLE_STAND_IN_PTXAS=$(PATH=$PATH:/usr/local/cuda/bin command -v ptxas) ||
    echo "ptxas is not installed, so the PTX is not assembled" >&2
  export HEDDLE_STAND_IN_PTXAS
fi

if [[ -z ${HEDDLE_DUMP:-} ]]; then
  HEDDLE_DUMP=$(mktemp -d)
  export HEDDLE_DUMP HEDDLE_DUMP_FORMS=ll,image
  trap 'rm -rf "$HEDDLE_DUMP"' EXIT
fi
"$@"
