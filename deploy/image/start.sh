#!/bin/sh
# The image's entry point.
set -eu
bin=$(dirname "$0")
for cpu in $("$bin/cpus"); do
  if [ -d "$bin/../compiled/$cpu" ]; then break; fi
done
export NUMBA_CPU_NAME="$cpu" NUMBA_CPU_FEATURES=''
# Numba will not read a cache that it cannot write to, so it gets a copy.
cp -RT "$bin/../compiled/$cpu" "$NUMBA_CACHE_DIR"
exec "$bin/tonewire" "$@"
