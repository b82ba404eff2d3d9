# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Completion for systally-report. Options and keys come from the program.
# shellcheck shell=bash

# Completes the last item of a comma-separated list, from the first word of each line of input.
_systally_report_list() {
	local item=${cur##*,}

	mapfile -t COMPREPLY < <(compgen -P "${cur%"$item"}" -W "$(awk '{ print $1 }')" -- "$item")
}

_systally_report() {
	# shellcheck disable=SC2034 # _init_completion sets them all
	local cur prev words cword split

	_init_completion -s || return
	case $prev in
	-b | --by | --where) _systally_report_list < <("$1" --list-keys 2> /dev/null) ;;
	-f | --format) _systally_report_list < <(printf '%s\n' table json csv prom folded html) ;;
	-S | --since | -U | --until) _systally_report_list < <(printf '%s\n' now today yesterday) ;;
	--sort) _systally_report_list < <(printf '%s\n' calls errors time mean p50 p99 max bytes_{read,written}) ;;
	--baseline | --every | --tally | --top) ;;
	*)
		if [[ $split == false && $cur == -* ]]; then
			_systally_report_list < <("$1" --help | grep -oE -- '--[a-z][a-z-]+')
		else
			_filedir
		fi
		;;
	esac
}

complete -F _systally_report systally-report
