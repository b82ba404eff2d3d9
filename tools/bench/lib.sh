#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# What the sections share: starting and stopping tracers, the workload, and the table of figures.

declare -A figures=()
tracer='' missed=0

# start_tracer COMMAND [LAUNCHER]: runs it in the background, and returns once it is counting.
start_tracer() {
	: >tracer.err
	eval "exec ${2:-} $1" >tracer.out 2>>tracer.err &
	tracer=$!
	if [[ $1 == perf* ]]; then
		sleep 1 # it says nothing
		return
	fi
	until grep -qE 'counting|Tracing|attached' tracer.err tracer.out; do
		kill -0 "$tracer" 2>/dev/null || { cat tracer.err >&2; return 1; }
		sleep 0.01
	done
}

stop_tracer() {
	[[ $tracer ]] || return 0
	kill "$tracer" 2>/dev/null || :
	wait "$tracer" 2>/dev/null || :
	tracer=
}

# request_load REQUEST: sets $load_ns to the workload's nanoseconds per call.
# shellcheck disable=SC2153 # "run" starts the coprocess
request_load() {
	echo "$1" >&"${LOAD[1]}"
	read -r load_ns <&"${LOAD[0]}"
}

get_median() {
	printf '%s\n' "$@" | sort -g | sed -n "$((($# + 1) / 2))p"
}

calculate() {
	awk "BEGIN { printf \"%.${2:-0}f\", $1 }"
}

get_time_us() {
	echo "${EPOCHREALTIME/[.,]/}"
}

# compare_jobs TITLE LOADS JOBS: prints the nanoseconds that each job adds to each load, and keeps them
# as figures[JOB,LOAD]. Both lists have one "NAME | TEXT" a line. Every round takes all the jobs in
# turn, each right after an untraced run, and the figure is the median of the differences.
compare_jobs() {
	local -A samples=() untraced=()
	local -a loads jobs
	local load job round ns

	mapfile -t loads < <(sed '/^\s*$/d; s/^\s*//; s/\s*|\s*/|/' <<<"$2")
	mapfile -t jobs < <(sed '/^\s*$/d; s/^\s*//; s/\s*|\s*/|/' <<<"$3" | grep -E "${JOBS:-.}")
	((${#jobs[@]})) || return 0
	for ((round = 0; round < ${ROUNDS:-5}; round++)); do
		for job in "${jobs[@]}"; do
			for load in "${loads[@]}"; do
				request_load "${load#*|}"
				samples[untraced,$load]+=" $load_ns"
				untraced[$load]=$load_ns
			done
			start_tracer "${job#*|}" scatter
			for load in "${loads[@]}"; do
				request_load "${load#*|}"
				samples[$job,$load]+=" $(calculate "$load_ns - ${untraced[$load]}" 1)"
			done
			stop_tracer
		done
	done

	printf '\n%s\n%-44s' "$1" 'ns added per call'
	printf ' %10s' "${loads[@]%%|*}"
	for job in untraced "${jobs[@]}"; do
		printf '\n%-44s' "${job%%|*}"
		for load in "${loads[@]}"; do
			# shellcheck disable=SC2086 # one word a sample
			ns=$(get_median ${samples[$job,$load]})
			figures[${job%%|*},${load%%|*}]=$ns
			printf ' %10.0f' "$ns"
		done
	done
	echo
}

# check_target TEXT FIGURE LIMIT: FIGURE is a number, or arithmetic on figures written as {JOB,LOAD}.
check_target() {
	local sum=$2 result=met value

	while [[ $sum =~ \{([^}]*)\} ]]; do
		[[ ${figures[${BASH_REMATCH[1]}]:-} ]] || return 0 # JOBS left it out
		sum=${sum/"${BASH_REMATCH[0]}"/(${figures[${BASH_REMATCH[1]}]})}
	done
	value=$(calculate "$sum" 2)
	if (($(calculate "($value > $3)"))); then
		result=MISSED
		missed=$((missed + 1))
	fi
	printf '  %-6s  %-64s %8s  (at most %s)\n' "$result" "$1" "$value" "$3"
}
