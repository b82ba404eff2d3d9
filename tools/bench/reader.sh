#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The reader's own costs: start-up, memory, idling, and writing a summary.
# shellcheck disable=SC2154 # "run" sets $fs

# time_start_up ARGUMENTS: prints the median milliseconds until the "counting" line.
time_start_up() {
	local -a samples
	local start_us

	for _ in 1 2 3 4 5; do
		start_us=$(get_time_us)
		exec {errors}< <(exec systally "$@" 2>&1 >/dev/null)
		tracer=$!
		read -r -u "$errors"
		samples+=($((($(get_time_us) - start_us) / 1000)))
		stop_tracer
		exec {errors}<&-
		[[ $REPLY == *counting* ]] || { echo "$REPLY" >&2; return 1; }
	done
	get_median "${samples[@]}"
}

get_status_mib() {
	awk -v field="$1:" '$1 == field { print $2 / 1024 }' "/proc/$tracer/status"
}

get_kernel_memory_mib() {
	awk '$1 == "memlock:" { sum += $2 } END { print sum / 1048576 }' "/proc/$tracer/fdinfo/"*
}

get_cpu_time_ns() {
	cut -d ' ' -f 1 "/proc/$tracer/schedstat"
}

# time_summary_ms FORMAT ROWS: from the request for a summary to its last line, with the whole drain.
time_summary_ms() {
	local start_us last top="--top $2"

	case $1 in
	json) last='^{' ;;
	prom) last='^systally_health_total.*unowned' top= ;;
	*) last='(^|,)total[ ,]' ;;
	esac
	mkfifo summary
	LC_ALL=C grep -qE "$last" <summary &
	local reader=$!
	start_tracer "systally -p $LOAD_PID -e close -b fd --max-rows $2 $top -f $1 >summary"
	kill -STOP "$tracer"
	request_load "keys $2"
	start_us=$(get_time_us)
	kill -USR1 "$tracer"
	kill -CONT "$tracer"
	wait "$reader"
	calculate "($(get_time_us) - $start_us) / 1000"
	stop_tracer
	rm summary
}

section_reader() {
	local format rows before samples

	cat >everything.conf <<-END
		tally files = file { path = $fs; by = comm,cgroup,event,from,file,errno; hist }
		tally stacks = stat { fs = $fs; by = stack,dir:2 }
		tally disk = block { fs = $fs; by = device,op,file,kstack }
		tally rings = io_uring { fs = $fs; by = op,file }
	END
	printf '\nThe reader\n'
	check_target 'start-up, plain counting: ms' "$(time_start_up)" 100
	check_target 'start-up, everything on: ms' "$(time_start_up -p "$LOAD_PID" -c everything.conf)" 1000

	start_tracer 'systally 1h'
	sleep 1
	before=$(get_cpu_time_ns)
	sleep 20
	check_target 'idle: % of a CPU' "($(get_cpu_time_ns) - $before) / 20e9 * 100" 0.1
	check_target 'resident: MiB' "$(get_status_mib VmRSS)" 8
	printf '          (%.1f MiB at the peak, while libbpf holds the kernel BTF)\n' "$(get_status_mib VmHWM)"
	check_target 'kernel memory, plain: MiB' "$(get_kernel_memory_mib)" 16
	stop_tracer
	start_tracer "systally -e file --path $fs -b comm,file"
	check_target 'kernel memory, by comm and file: MiB' "$(get_kernel_memory_mib)" 16
	stop_tracer

	printf '\n%-44s %10s %10s %10s\n' 'ms for a summary of this many rows' 100 10,000 100,000
	for format in table json csv prom; do
		printf '%-44s' "$format"
		for rows in 100 10000 100000; do
			samples=()
			for _ in 1 2 3; do
				samples+=("$(time_summary_ms "$format" "$rows")")
			done
			figures["$format,$rows"]=$(get_median "${samples[@]}")
			printf ' %10s' "${figures[$format,$rows]}"
		done
		echo
	done
	for format in table json csv prom; do
		check_target "$format, 100,000 rows: ms" "{$format,100000}" 250
		check_target "$format, 100,000 rows: times 10,000" "{$format,100000} / {$format,10000}" 12
	done
}
