#!/usr/bin/env bash
# Prints a vector loop that applies each op of the table $1 that takes floats, and each cast, to each
# of the float types that follow. With `inexact` for $2 it keeps to the inexact ops; else give `all`.
set -euo pipefail
table=$1 which=$2
shift 2

# "name arity"
functions=$(sed -nE 's/^HEDDLE_MATH\(\w+, +(\w+), +([0-9]),.*/\1 \2/p' "$table")
[[ $which == inexact ]] ||
  functions+=$'\n'$(sed -nE 's/^HEDDLE_OP\(\w+, +"(\w+)", +([0-9]), (Floats|Numbers|All), +Same,.*/\1 \2/p' "$table")

echo 'heddle 1'
echo 'function every_function {'
echo '  size n'
for type; do echo "  output A_$type: ${type}[100, n]"; done
echo '  output N: i64[100, n]'
echo '  for i in 0..n vectorize {'
echo '    load k = N[0, i]'
place=0
for type; do
  operands=("x_$type" "y_$type" "z_$type") row=0
  for operand in "${operands[@]}"; do echo "    load $operand = A_${type}[$((row++)), i]"; done
  while read -r name arity; do
    echo "    store A_${type}[$((row++)), i] = $name($(IFS=,; echo "${operands[*]:0:arity}"))"
  done <<<"$functions"
  [[ $which == all ]] || continue
  echo "    store A_${type}[$((row++)), i] = ldexp(x_$type, k)"
  for other in "$@" i8 i32 u64; do
    echo "    store A_${type}[$((row++)), i] = cast<$type>(cast<$other>(k))"
    echo "    store N[$((++place)), i] = cast<i64>(cast<$other>(x_$type))"
  done
done
echo '  }'
echo '}'
