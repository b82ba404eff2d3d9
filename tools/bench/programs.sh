#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Real programs, as slowdown.
# shellcheck disable=SC2154 # "run" sets $fs

# time_best_run_us COMMAND: the fastest of three runs.
time_best_run_us() {
	local best=0 start_us elapsed_us

	for _ in 1 2 3; do
		start_us=$(get_time_us)
		eval "$1" >/dev/null
		elapsed_us=$(($(get_time_us) - start_us))
		((best && best <= elapsed_us)) || best=$elapsed_us
	done
	echo "$best"
}

make_tree() {
	local directory

	for directory in {0..99}; do
		make_files "$fs/tree/$directory" 1000
	done
	git -C "$fs/tree" init -q
	git -C "$fs/tree" add .
	git -C "$fs/tree" -c user.name=bench -c user.email=bench@localhost -c gc.auto=0 commit -qm tree
	mkdir "$fs/build"
	for directory in {0..39}; do
		printf '#include <stdio.h>\n#include <stdlib.h>\nint f(void) { return puts("%s"); }\n' \
			"$directory" >"$fs/build/$directory.c"
	done
}

section_programs() {
	local -A tracers=([1]='systally --count-only' [2]='systally' [3]='stdbuf -oL syscount -L'
		[4]="systally -e file --path $fs -b comm,dir:2")
	local -A programs=(
		['find -ls, 100,000 files']="find $fs/tree -ls"
		['git status, 100,000 files']="git -C $fs/tree status"
		['make -j, 40 C files']="make -sBj $(nproc) -C $fs/build {0..39}.o"
		['redis-benchmark, GET']="redis-benchmark -s $PWD/redis.sock -n 100000 -t get -q"
		['fio, cached 4 KiB reads']="fio --name=f --filename=$fs/fio --size=64m --loops=40 \
			--rw=randread --ioengine=psync --invalidate=0")
	local name redis base i

	make_tree
	redis-server --port 0 --unixsocket "$PWD/redis.sock" --save '' >/dev/null &
	redis=$!
	printf '\n%-30s %14s %14s %14s %14s\n' '% slower' --count-only systally 'syscount -L' '--path -b dir:2'
	for name in "${!programs[@]}"; do
		printf '%-30s' "$name"
		for i in 1 2 3 4; do
			base=$(time_best_run_us "${programs[$name]}")
			start_tracer "${tracers[$i]}"
			printf ' %14s' "$(calculate "($(time_best_run_us "${programs[$name]}") / $base - 1) * 100" 1)"
			stop_tracer
		done
		echo
	done
	kill "$redis"
}
