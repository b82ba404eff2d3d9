# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Completion for systally. Options, probes and keys come from the program, so none is listed here.
# shellcheck shell=bash

# Completes the last item of a comma-separated list, from the first word of each line of input.
_systally_list() {
	local item=${cur##*[,\!]}

	mapfile -t COMPREPLY < <(compgen -P "${cur%"$item"}" -W "$(awk '{ print $1 }')" -- "$item")
}

_systally() {
	local cur prev words cword split i dashes=1 config=()

	_init_completion -s || return
	for ((i = 1; i < cword; i++)); do
		case ${words[i]} in
		-c | --config) config=(--config "${words[i + 1]}") ;;
		--config=*) config=("${words[i]}") ;;
		--)
			while [[ ${COMP_WORDS[dashes]} != -- ]]; do ((dashes++)); done
			_command_offset $((dashes + 1))
			return
			;;
		esac
	done

	case $prev in
	-e | --probe | -l | --list) _systally_list < <("$1" "${config[@]}" --list 2> /dev/null) ;;
	-b | --by) _systally_list < <("$1" --list-keys 2> /dev/null) ;;
	-f | --format) _systally_list < <(printf '%s\n' table json csv prom folded) ;;
	--type) _systally_list < <(printf '%s\n' file directory socket pipe device symlink anonymous) ;;
	-p | --pid) _systally_list < <(ps -e -o pid=) ;;
	--uid | --user) _systally_list < <(compgen -u) ;;
	--unit) _systally_list < <(systemctl list-units --plain --no-legend --type=service,scope 2> /dev/null) ;;
	-c | --config | --exe | -o | --output | --token-file | --tls-cert | --tls-key) _filedir ;;
	--path | --fs) _filedir -d ;;
	*)
		[[ $split == false && $cur == -* ]] || return
		_systally_list < <("$1" --help | grep -oE -- '--[a-z][a-z-]+')
		;;
	esac
}

complete -F _systally systally
