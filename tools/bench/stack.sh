#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# stack.sh SYSTALLY: what a stack of 16 native or Python frames adds to a call, beside perf's DWARF mode.
# Every round takes all the jobs in turn, and a figure is the median of the rounds.
set -euo pipefail
here=$(cd "${0%/*}" && pwd) systally=$(realpath "$1")
# shellcheck source-path=SCRIPTDIR
source "$here/lib.sh"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
"${CC:-gcc}" -O2 -fomit-frame-pointer "$here/../../selftests/workloads/deep_calls.c" -o deep_calls

count() {
	"$systally" -o /dev/null "$@" -- ./deep_calls 50000 2>/dev/null
}

# The native frames of the interpreter come on top of the 16.
count_python() {
	"$systally" -o /dev/null "$@" -- /usr/bin/python3 -I "$here/deep_calls.py" 100000 2>/dev/null
}

# A lost sample costs less than a recorded one, so perf gets a buffer that holds them all.
record() {
	perf record -q -m 128M -e syscalls:sys_enter_getppid -o perf.data "$@" ./deep_calls 1500
	if perf report -i perf.data --stats | grep -q LOST; then
		echo 'perf lost samples, so its figure is too low' >&2
	fi
}

jobs=(
	'untraced|./deep_calls 50000'
	'systally|count -e getppid'
	'systally -b stack|count -e getppid -b stack'
	'systally, another call|count -e getpid'
	'systally -b stack, another call|count -e getpid -b stack'
	'Python|count_python -e getppid'
	'Python -b stack|count_python -e getppid -b stack'
	'perf|record'
	'perf --call-graph dwarf|record --call-graph dwarf'
)

declare -A samples=()
for ((round = 0; round < ${ROUNDS:-3}; round++)); do
	for job in "${jobs[@]}"; do
		samples[$job]+=" $(${job#*|})"
	done
done

printf '\nA stack of 16 frames\n%-44s %10s\n' 'ns per call' getppid
for job in "${jobs[@]}"; do
	# shellcheck disable=SC2086 # one word a sample
	figures[${job%|*}]=$(get_median ${samples[$job]})
	printf '%-44s %10s\n' "${job%|*}" "${figures[${job%|*}]}"
done

stack='({systally -b stack} - {systally})'
check_target 'the stack: ns added to a selected call' "$stack" 1500
check_target 'the stack: times what perf adds' "$stack / ({perf --call-graph dwarf} - {untraced})" 0.2
check_target 'a Python stack: ns added to a selected call' '({Python -b stack} - {Python})' 3000
check_target 'other calls: times their cost without it' \
	'{systally -b stack, another call} / {systally, another call}' 1.05
((!missed))
