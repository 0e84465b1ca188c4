#compdef goclust
_goclust() {
	local -a found
	found=(${(f)"$(${~words[1]} __complete "${(@)words[2,CURRENT-1]}" "$PREFIX" 2>/dev/null)"})
	if [[ ${found[1]-} == :files ]]; then
		compset -P 1 '-*='
		_files
	else
		compadd -a found
	fi
}
if [[ ${funcstack[1]-} == _goclust ]]; then
	_goclust "$@" # loaded from fpath
else
	compdef _goclust goclust
fi
