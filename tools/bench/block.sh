#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# block.sh SYSTALLY: BPF time per block request, as the kernel measures it, beside biolatency's.
# The requests are direct reads from a file on a loop device of its own.
set -euo pipefail
[[ ${BENCH_UNSHARED:-} ]] || BENCH_UNSHARED=1 exec unshare --mount "$0" "$@"

systally=$(realpath "$1") requests=${REQUESTS:-30000}
PATH=${systally%/*}/tools/bench:$PATH:/usr/sbin
# shellcheck source-path=SCRIPTDIR
source "${0%/*}/lib.sh"

# All that the tracer's programs have run for, in nanoseconds. It may hold one of them twice.
get_bpf_time_ns() {
	awk '$1 == "prog_id:" { id = $2 } $1 == "run_time_ns:" { time[id] = $2 }
	     END { for (id in time) sum += time[id]; printf "%.0f", sum }' "/proc/$tracer"/fdinfo/*
}

scratch=$(mktemp -d)
trap 'stop_tracer; cd /; umount -R "$scratch"; rmdir "$scratch"' EXIT
mount -t tmpfs tmpfs "$scratch"
cd "$scratch"
mkdir fs
: >tracer.out
truncate -s 128M image
mkfs.ext4 -q -b 4096 -E lazy_itable_init=0 image
mount -o loop image fs
dd if=/dev/zero of=fs/data bs=1M count=64 conv=fsync status=none
disk=$(findmnt -no SOURCE fs)

declare -A samples=()
jobs=(
	"biolatency|stdbuf -oL biolatency -d ${disk##*/}"
	"by device|$systally -e block --device $disk -b device"
	"by device, --count-only|$systally -e block --device $disk -b device --count-only"
	"by process|$systally -e block --device $disk -b comm"
	"by file|$systally -e block --fs fs -b file"
)
for ((round = 0; round < ${ROUNDS:-5}; round++)); do
	for job in "${jobs[@]}"; do
		[[ $job =~ ${JOBS:-.} ]] || continue
		start_tracer "${job#*|}"
		block-load fs/data "$requests"
		samples[$job]+=" $(calculate "$(get_bpf_time_ns) / $requests" 1)"
		stop_tracer
	done
done

printf '\nBlock requests\n%-44s %10s\n' 'BPF ns per request' 'read'
for job in "${jobs[@]}"; do
	[[ ${samples[$job]:-} ]] || continue
	# shellcheck disable=SC2086 # one word a sample
	figures[${job%%|*}]=$(get_median ${samples[$job]})
	printf '%-44s %10.0f\n' "${job%%|*}" "${figures[${job%%|*}]}"
done
check_target "by device / biolatency" '{by device} / {biolatency}' 0.5
((!missed))
