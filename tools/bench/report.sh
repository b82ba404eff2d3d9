#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# report.sh PROGRAM: systally-report on a generated log of LOG_MB (default 1000), beside jq.
# It needs no privilege. The log is in the page cache.
set -euo pipefail
shopt -s inherit_errexit
# shellcheck source-path=SCRIPTDIR
source "${0%/*}/lib.sh"

report=$(realpath "$1") megabytes=${LOG_MB:-1000} epoch=1798848000
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

# write_log MEGABYTES: 10-second intervals of 50 rows, from 2,000 keys, with 12 buckets a row.
write_log() {
	gawk -v limit="$1e6" -v epoch=$epoch '
	function format_counts(rows,    text, i) {
		for (i = 0; i < 12; i++)
			text = text sprintf("%s[%d,%d]", i ? "," : "", 608 * 2 ^ i, rows * (120 - 10 * i))
		return sprintf("\"calls\":%d,\"errors\":%d,\"interrupted\":0,\"timed\":%d,\"time_ns\":%.0f," \
			"\"min_ns\":600,\"p50_ns\":4400,\"p99_ns\":1130000,\"max_ns\":1200000,\"gap_ns\":%.0f," \
			"\"bytes_read\":%d,\"bytes_written\":0,\"address_space_bytes\":0," \
			"\"sleep_requested_ns\":0,\"ready_events\":0,\"time_hist\":[%s]}",
			780 * rows, 7 * rows, 780 * rows, 45678901 * rows, 912345678 * rows, 3194880 * rows, text)
	}
	function format_time(seconds) {
		return strftime("%Y-%m-%dT%H:%M:%S.000Z", epoch + seconds, 1)
	}
	BEGIN {
		for (i = 0; i < 2000; i++)
			rows[i] = sprintf("{\"key\":{\"comm\":\"worker%d\",\"file\":\"/srv/data/shard%d/segment%d.db\"},%s",
				i % 20, i % 16, i, format_counts(1))
		tail = "],\"other\":{\"calls\":0},\"total\":{" format_counts(50) \
			",\"in_flight\":0,\"oldest_ns\":0,\"health\":{\"status\":\"complete\"}}"
		for (seq = 1; size < limit; seq++) {
			printf "{\"schema\":1,\"seq\":%d,\"tally\":\"default\",\"host\":\"db1\",\"start\":\"%s\",", seq, format_time(10 * seq - 10)
			printf "\"end\":\"%s\",\"elapsed_ns\":10000000000,\"final\":false,\"by\":[\"comm\",\"file\"],\"rows\":[", format_time(10 * seq)
			for (i = 0; i < 50; i++) {
				row = rows[(seq * 37 + i * 39) % 2000]
				printf "%s%s", i ? "," : "", row
				size += length(row)
			}
			print tail
		}
	}'
}

# measure COMMAND...: prints the median milliseconds of ROUNDS (default 3). Its output goes to "out".
measure() {
	local -a times_ms
	local began round

	for ((round = 0; round < ${ROUNDS:-3}; round++)); do
		began=$(get_time_us)
		command time -f %M -o peak_kib "$@" >out
		times_ms+=($((($(get_time_us) - began) / 1000)))
	done
	get_median "${times_ms[@]}"
}

write_log "$megabytes" >large.json
write_log "$((megabytes / 10))" >small.json
middle_line=$(($(wc -l <large.json) / 2))
middle=$((epoch + middle_line * 10))

window_ms=$(measure "$report" --since "@$middle" --until "@$((middle + 600))" -b comm -f json large.json)
[[ $(jq .total.calls out) == $((60 * 50 * 780)) ]]
small_ms=$(measure "$report" -b comm -f json small.json)
large_ms=$(measure "$report" -b comm -f json large.json)
peak_kib=$(<peak_kib) ours=$(jq -cS '[.rows[] | {(.key.comm): .calls}] | add' out)
# jq adds up one counter, where systally-report adds up all of them and the histograms.
# shellcheck disable=SC2016 # a jq variable
jq_ms=$(ROUNDS=1 measure jq -ncS 'reduce (inputs | .rows[]) as $row ({}; .[$row.key.comm] += $row.calls)' large.json)
[[ $(<out) == "$ours" ]]

printf '\nsystally-report on %d MB: regrouping takes %d ms, and %d ms with jq\n' "$megabytes" "$large_ms" "$jq_ms"
check_target 'ten minutes from the middle: ms' "$window_ms" 100
check_target 'regrouping: times jq' "$large_ms / $jq_ms" 0.33
check_target 'regrouping: MiB resident' "$peak_kib / 1024" 64
check_target 'regrouping: times a tenth of the log' "$large_ms / $small_ms" 12
((!missed))
