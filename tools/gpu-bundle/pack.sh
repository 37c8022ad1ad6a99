#!/usr/bin/env bash
# Packs two programs, the libraries that they load and the script that runs them.
set -euo pipefail

if (($# < 3)); then
  echo "usage: $0 ARCHIVE HEDDLE-BUNDLE RUNTIME-TESTS [FATBIN]" >&2
  exit 2
fi
archive=$1 programs=("$2" "$3") fatbin=${4:-}
limit=$((50 << 20))

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
bundle=$stage/gpu-bundle
mkdir -p "$bundle"/{bin,lib,base}
install "$(dirname "$0")/run.sh" "$bundle/run"
install --strip "${programs[@]}" "$bundle/bin"
if [[ $fatbin ]]; then
  cp "$fatbin" "$bundle/kernels.fatbin"
else
  echo "nvcc was not found, so the bundle has none of its kernels" >&2
fi

# A vendor's driver may need a newer C or C++ library than ours, so those go apart, in base/.
needed=$(ldd "${programs[@]}")
if grep 'not found' <<<"$needed" >&2; then exit 1; fi
sed -n 's|^\t\(.* => \)\?\(/.*\) (0x.*|\2|p' <<<"$needed" | sort -u | while read -r library; do
  case ${library##*/} in
  libc.so.*)
    # A driver may load these too, and they must match the C library.
    cp "$library" "${library%/*}"/{libdl.so.2,libpthread.so.0,librt.so.1,libutil.so.1} "$bundle/base"
    ;;
  ld-linux* | libm.so.* | libstdc++.so.* | libgcc_s.so.*) cp "$library" "$bundle/base" ;;
  *) cp "$library" "$bundle/lib" ;;
  esac
done

tar -czf "$archive" -C "$stage" --owner=0 --group=0 gpu-bundle
size=$(stat -c %s "$archive")
echo "$archive: $(numfmt --to=iec-i --suffix=B "$size")"
if ((size >= limit)); then
  echo "that is over the limit of $((limit >> 20)) MiB" >&2
  exit 1
fi
