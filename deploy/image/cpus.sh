#!/bin/sh
# Lists the kinds of processor whose code this machine can run, the faster first.
flags=" $(grep -m1 '^flags' /proc/cpuinfo 2>/dev/null || true) "
for flag in abm avx2 bmi1 bmi2 f16c fma movbe; do
  case $flags in *" $flag "*) ;; *) exec echo generic ;; esac
done
echo x86-64-v3
echo generic
