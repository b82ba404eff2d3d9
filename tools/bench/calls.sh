#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The sections that measure nanoseconds added per call. Only jobs that count by syscall or pid watch
# the whole machine; the rest are restricted to the workload, or to the scratch filesystem.
# shellcheck disable=SC2154 # "run" sets $fs

list_common_loads() {
	echo "getppid | getppid 1
	      pread   | pread $(make_file_at_depth 8)
	      stat    | stat $(make_file_at_depth 8)"
}

section_peers() {
	cat >histogram.bt <<-'END'
		tracepoint:raw_syscalls:sys_enter { @start[tid] = nsecs; }
		tracepoint:raw_syscalls:sys_exit /@start[tid]/ {
			@ns[args->id] = hist(nsecs - @start[tid]); delete(@start[tid]);
		}
		BEGIN { printf("counting\n"); }
	END
	compare_jobs 'Beside the baseline and the peers' "$(list_common_loads)" "
		one empty hook         | baseline one
		two empty hooks        | baseline two
		two hooks, two clocks  | baseline clocks
		systally --count-only  | systally --count-only
		systally               | systally
		systally --hist        | systally --hist
		systally -b pid,syscall | systally -b pid,syscall
		syscount               | stdbuf -oL syscount
		syscount -L            | stdbuf -oL syscount -L
		syscount -L -P         | stdbuf -oL syscount -L -P
		bpftrace histogram     | bpftrace histogram.bt
		perf trace -s          | perf trace -s -p $LOAD_PID
		strace -c              | strace -c -p $LOAD_PID"

	local count='{systally --count-only,getppid}' timed='{systally --hist,getppid}'
	check_target 'counting: ns above one empty hook' "$count - {one empty hook,getppid}" 10
	check_target 'counting: times syscount' "$count / {syscount,getppid}" 0.8
	check_target 'timing, --hist: ns above two hooks and two clocks' \
		"$timed - {two hooks, two clocks,getppid}" 20
	check_target 'timing, --hist: times syscount -L' "$timed / {syscount -L,getppid}" 0.55
	check_target 'timing, --hist: times bpftrace' "$timed / {bpftrace histogram,getppid}" 0.4
	check_target 'by pid and syscall: times syscount -L -P' \
		"{systally -b pid,syscall,getppid} / {syscount -L -P,getppid}" 0.65
}

section_scopes() {
	local under=$fs/d loads

	cat >prefix.bt <<-END
		tracepoint:syscalls:sys_enter_newfstatat
		/strncmp(str(args->filename), "$under", ${#under}) == 0/ { @ = count(); }
		BEGIN { printf("counting\n"); }
	END
	loads="
		pread    | pread $(make_file_at_depth 8)
		pread/40 | pread $(make_file_at_depth 40)
		stat/2   | stat $(make_file_at_depth 5 | grep -o 'd/f$')
		stat     | stat $(make_file_at_depth 8)
		stat/40  | stat $(make_file_at_depth 40)
		ENOENT   | stat $(make_file_at_depth 8).missing
		outside  | stat /usr/share/doc"
	# A stat varies by more than these targets leave to spare, so they get more rounds.
	ROUNDS=$((${ROUNDS:-5} * 3)) compare_jobs 'Stats in a scope' "$loads" "
		one empty hook           | baseline one
		bpftrace string prefix   | bpftrace prefix.bt
		stat --fs --count-only   | systally -e stat --count-only --fs $fs
		stat --path --count-only | systally -e stat --count-only --path $under
		the same, -b comm        | systally -e stat --count-only --path $under -b comm"
	compare_jobs 'All file calls, timed' "$loads" "
		file                | systally -e file
		file --path         | systally -e file --path $under
		file --path -b file | systally -e file --path $under -b file"

	local peer='{bpftrace string prefix,stat}'
	check_target 'stat --fs: times the string prefix' "{stat --fs --count-only,stat} / $peer" 0.8
	check_target 'stat --path: times the string prefix' "{stat --path --count-only,stat} / $peer" 1.0
	check_target 'pread: ns that --path adds' '{file --path,pread} - {file,pread}' 40
	check_target 'pread, 8 deep: ns that -b file adds' '{file --path -b file,pread} - {file --path,pread}' 100
	check_target 'pread, 40 deep: ns that -b file adds' \
		'{file --path -b file,pread/40} - {file --path,pread/40}' 100
}

section_tallies() {
	local -a tallies=("stat { fs = $fs; by = comm }" "read { by = pid,syscall }"
		"syscall.* { count-only }" "file { slower = 10ms; by = pid }")
	local i

	for i in "${!tallies[@]}"; do
		echo "tally t$i = ${tallies[i]}" | tee "t$i.conf"
	done >four.conf
	compare_jobs 'Several tallies' "$(list_common_loads)" "
		two empty hooks | baseline two
		four tallies    | systally -c four.conf
		four processes  | together t0.conf t1.conf t2.conf t3.conf
		three tallies   | systally -c <(grep -v t2 four.conf)"
	check_target 'four tallies: times four processes, on stat' '{four tallies,stat} / {four processes,stat}' 0.5
	check_target 'four tallies: times four processes, on pread' '{four tallies,pread} / {four processes,pread}' 0.5
	check_target 'a call that no tally selects: ns above two hooks' \
		'{three tallies,getppid} - {two empty hooks,getppid}' 10
}

section_filters() {
	local jobs='one empty hook | baseline one
		    two empty hooks | baseline two
		    two hooks, two clocks | baseline clocks' filter

	for filter in "-p $$ --no-children" "--tid $$" '--uid 54321' '--comm nobody' \
		'--errno EDOM' '--slower 1h' "--fs $fs"; do
		jobs+=$'\n'"${filter%% *} | systally $filter"
		[[ $filter == --slower* ]] ||
			jobs+=$'\n'"${filter%% *} --count-only | systally $filter --count-only"
	done
	compare_jobs 'Calls that a filter rejects' 'getppid | getppid 1' "$jobs"
	for filter in -p --tid --uid --comm --errno; do
		check_target "$filter --count-only: ns above one hook" \
			"{$filter --count-only,getppid} - {one empty hook,getppid}" 10
	done
	# Among all syscalls are close and umount, which must be resolved at syscall entry.
	check_target '--fs --count-only: ns above two hooks' \
		'{--fs --count-only,getppid} - {two empty hooks,getppid}' 10
	for filter in -p --tid --uid --comm; do
		check_target "$filter: ns above two hooks" "{$filter,getppid} - {two empty hooks,getppid}" 10
	done
}

section_keys() {
	local jobs='' key

	for key in syscall errno pid tid uid comm parent thread cgroup scope fs file dir dir:2 ext \
		prefix fd flags event comm,syscall,errno uid,cgroup,file; do
		jobs+="-b $key | systally -p $LOAD_PID --path $fs -b $key"$'\n'
	done
	compare_jobs 'Keys, in scope' "$(list_common_loads | tail -n 2)" "$jobs"
	SYSTALLY_DISABLE=direct-loads compare_jobs 'The same without direct loads, as on Linux 6.1' \
		"$(list_common_loads | tail -n 2)" "$jobs"
}

section_scale() {
	make_files "$fs/few" 10
	make_files "$fs/some" 1000
	make_files "$fs/many" 1000000
	compare_jobs 'Many threads' "
		1        | getppid 1
		10,000   | getppid 10000
		two CPUs | both 2" "
		two hooks, two clocks | baseline clocks
		-b syscall            | systally
		-b tid                | systally -p $LOAD_PID -b tid"
	compare_jobs 'Many files in one directory, each stat in turn' "
		10        | stats $fs/few 10
		1,000     | stats $fs/some 1000
		1,000,000 | stats $fs/many 1000000" "
		two hooks, two clocks | baseline clocks
		--path                | systally -e stat --path $fs
		--path -b dir         | systally -e stat --path $fs -b dir
		--path -b file        | systally -e stat --path $fs -b file"
	check_target 'a million files: times a thousand' '{--path,1,000,000} / {--path,1,000}' 2
}
