#!/usr/bin/env bash
# Runs the GPU tests and the race, for tools/gpu and in a bundle.
#
#   gpu-run.sh BUILD PYTHON TESTS [--emulate] [--no-tests] [the race's arguments]
set -euo pipefail

build=$(realpath "$1") python=$2 tests=$3
shift 3
runs_tests=true race=()
while [[ ${1:-} == --emulate || ${1:-} == --no-tests ]]; do
  if [[ $1 == --emulate ]]; then
    export LD_LIBRARY_PATH=$build/emulator${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
    # The emulator's times mean nothing, so a few small rows only check the race itself.
    race=(--quick --seconds 0 hinge:32x10 bf16_layer:64x64x64 mlp_step:32x20x32x4)
  else
    runs_tests=false
  fi
  shift
done

"$python" -c 'import sdfuse; print("On", sdfuse.device_name())'
failed=()
if $runs_tests; then
  "$build/bin/cuda-tests" --gtest_brief=1 || failed+=("the runtime's tests")
  "$python" -m pytest --quiet -p no:cacheprovider "$tests/unit/cuda/test_arrays.py" \
    "$tests/unit/gpu/test_gpu_schedules.py" || failed+=("the Python tests")
  SDFUSE_TEST_TARGET=cuda "$build/bin/math-tests" --gtest_brief=1 || failed+=("the math functions")
  # Each process holds a context on the device.
  shards=$(($(nproc) < 8 ? $(nproc) : 8))
  seq 0 $((shards - 1)) | SDFUSE_TEST_TARGET=cuda GTEST_TOTAL_SHARDS=$shards \
    xargs -P "$shards" -I{} env GTEST_SHARD_INDEX={} "$build/bin/op-tests" --gtest_brief=1 ||
    failed+=("the op table")
fi
(cd "$tests/bench" && "$python" -m race --gpu "$@" "${race[@]}") || failed+=("the race")

for part in "${failed[@]}"; do
  echo "FAILED: $part"
done
((${#failed[@]} == 0))
