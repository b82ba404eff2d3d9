#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The keys that name programs, containers and sockets: their cost per call, and the reader's memory.

# run_containers PARENT FIRST LAST: runs a short process in a cgroup of Docker's layout for each number.
run_containers() {
	local number cgroup

	for ((number = $2; number <= $3; number++)); do
		printf -v cgroup '%s/docker-%012x%052d.scope' "$1" "$number" 0
		mkdir "$cgroup"
		(echo "$BASHPID" >"$cgroup/cgroup.procs" && : </dev/null)
		rmdir "$cgroup"
	done
}

# get_anonymous_mib: waits for two summaries first, so that what is transient has been freed.
get_anonymous_mib() {
	sleep 0.5
	get_status_mib RssAnon
}

measure_name_memory() {
	local parent before

	start_tracer "systally -p $LOAD_PID -e net,close -b proto,peer,port -f json 200ms"
	request_load 'connections 10000'
	before=$(get_anonymous_mib)
	request_load 'connections 100000'
	check_target '100,000 connections: MiB that the reader grows' "$(get_anonymous_mib) - $before" 0.25
	stop_tracer

	parent=$(mktemp -d -p "$(findmnt -nft cgroup2 -o TARGET)" systally-bench.XXXXXX)
	start_tracer "systally --cgroup $parent -e open -b unit,container -f json 200ms"
	run_containers "$parent" 1 500
	before=$(get_anonymous_mib)
	run_containers "$parent" 501 1500
	check_target '1,000 containers: MiB that the reader grows' "$(get_anonymous_mib) - $before" 0.25
	stop_tracer
	rmdir "$parent"
}

section_names() {
	local key jobs='' keys=(exe cmdline unit container pod cgroup:2 type proto peer port)

	for key in comm "${keys[@]}"; do
		jobs+="-b $key | systally -p $LOAD_PID -e read -b $key"$'\n'
	done
	compare_jobs 'Keys that name programs, containers and sockets' "
		pread  | pread $(make_file_at_depth 8)
		socket | connections 1" "$jobs"
	for key in "${keys[@]}"; do
		check_target "-b $key: ns above -b comm, on a file" "{-b $key,pread} - {-b comm,pread}" 40
		check_target "-b $key: ns above -b comm, on a socket" "{-b $key,socket} - {-b comm,socket}" 40
	done
	measure_name_memory
}
