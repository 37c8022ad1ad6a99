#!/usr/bin/env bash
# Usage: check-assembly.sh cured|faulty TEST [CHIP...]
#
# Compiles TEST for each chip, or for all AMD chips. As `cured`, the assembly must match the CHECK
# lines. As `faulty`, the workaround that the file is named for is off, and the assembly must match
# the FAULT lines and fail the CHECK lines.
set -euo pipefail
mode=$1 test=$2
shift 2
(($#)) || set -- gfx90a gfx942 gfx1100 gfx1201

for chip; do
  echo "for $chip" >&2
  compile=(heddle-opt "$test" --split-input-file --emit=asm "--target=hip:$chip")
  if [[ $mode == cured ]]; then
    "${compile[@]}" | FileCheck "$test"
  else
    assembly=$("${compile[@]}" "--without-workaround=$(basename "$test" .ir)")
    FileCheck "$test" --check-prefix=FAULT <<<"$assembly"
    not FileCheck "$test" <<<"$assembly" 2>/dev/null
  fi
done
