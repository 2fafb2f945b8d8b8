#!/bin/sh
# Installs the worker into the folder $1 with the extras $2, and compiles its kernels. Run it at a checkout's root.
set -eu
prefix=$1 extras=$2

python -m venv --without-pip "$prefix"
python -m pip --python "$prefix/bin/python" --quiet --disable-pip-version-check \
  install --constraint requirements.lock ".[$extras]"
rm -rf "$prefix"/lib/*/site-packages/numba/tests "$prefix"/lib/*/site-packages/numpy/*/tests

# Numba keys its cache by the CPU. Code for a whole kind of CPU is found again on any machine of that kind.
for cpu in $(sh deploy/image/cpus.sh); do
  NUMBA_CPU_NAME=$cpu NUMBA_CPU_FEATURES='' NUMBA_CACHE_DIR="$prefix/compiled/$cpu" \
    "$prefix/bin/python" -I deploy/image/warm.py
done
install deploy/image/cpus.sh "$prefix/bin/cpus"
install deploy/image/start.sh "$prefix/bin/start"
chmod -R a+rX "$prefix"
