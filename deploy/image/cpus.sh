#!/bin/sh
# Lists the kinds of processor whose code this machine can run, the fastest first.
flags=" $(grep -m1 '^flags' /proc/cpuinfo 2>/dev/null || true) "
has() {
  for flag; do
    case $flags in *" $flag "*) ;; *) return 1 ;; esac
  done
}
if has abm avx2 bmi1 bmi2 f16c fma movbe; then
  if has avx512bw avx512cd avx512dq avx512f avx512vl; then echo x86-64-v4; fi
  echo x86-64-v3
fi
echo generic
