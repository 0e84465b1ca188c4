# bash completion for goclust
_goclust() {
	local line=${COMP_LINE:0:COMP_POINT} words
	# Not COMP_WORDS, which is also split at = and :. A backslash keeps its meaning.
	read -a words <<<"$line"
	if [[ $line == *[^\\][[:space:]] ]]; then
		words+=("")
	fi
	COMPREPLY=($("${words[0]/#\~/$HOME}" __complete "${words[@]:1}" 2>/dev/null))
	if [[ ${COMPREPLY[0]-} == :files ]]; then
		COMPREPLY=()
	else
		compopt +o default 2>/dev/null # bash 3 has none, and offers files
	fi
}
complete -o default -F _goclust goclust
