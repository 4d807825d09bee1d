# shellcheck shell=bash
# agenttrace --complete gets the words so far, and prints candidates, ":files" or ":commands".
_agenttrace() {
	local word=${COMP_WORDS[COMP_CWORD]} candidates
	candidates=$(agenttrace --complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
	case $candidates in
	:files) compopt -o default 2>/dev/null && COMPREPLY=() ;;
	:commands) mapfile -t COMPREPLY < <(compgen -c -- "$word") ;;
	*) mapfile -t COMPREPLY < <(compgen -W "$candidates" -- "$word") ;;
	esac
}
complete -F _agenttrace agenttrace
