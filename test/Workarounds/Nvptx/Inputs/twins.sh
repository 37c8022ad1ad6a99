#!/usr/bin/env bash
# usage: twins.sh FILE SCRATCH same|differ CHIP[,CHIP...] [OPTION OF heddle-opt...]
#
# The launches in FILE come in pairs: a kernel, then a twin that gives the wrong result that the
# kernel is known to get. If ptxas makes the same code of both, it has miscompiled one of them.
set -euo pipefail
file=$1 scratch=$2 expected=$3 chips=$4
shift 4

for chip in ${chips//,/ }; do
  heddle-opt "$file" --emit=asm --target="cuda:$chip" "$@" -o "$scratch.ptx"
  ptxas -arch="$chip" "$scratch.ptx" -o "$scratch.cubin"
  kernels=$(grep -c '\.entry' "$scratch.ptx")
  for ((first = 0; first < kernels; first += 2)); do
    llvm-objcopy "$scratch.cubin" "$scratch.unused" \
      --dump-section ".text.heddle_kernel_$first=$scratch.kernel" \
      --dump-section ".text.heddle_kernel_$((first + 1))=$scratch.twin"
    cmp -s "$scratch.kernel" "$scratch.twin" && found=same || found=differ
    if [[ $found != "$expected" ]]; then
      echo "$chip: kernels $first and $((first + 1)): expected '$expected', found '$found'" >&2
      exit 1
    fi
  done
done
