# Finds or receives the agent on a host, and runs it. It is sent as one line with
# these comments removed, so every command ends in a semicolon. The launcher sets
# folder, hash, size, loader, nonce and arg first.

if [ -n "$loader" ] && [ ! -e "$loader" ]; then reply no-loader; exit 1; fi;

# A folder must be ours alone, and on a disk that allows programs.
usable() {
	[ -d "$1/$folder/$hash" ] || (umask 077; mkdir -p "$1/$folder/$hash") 2>/dev/null || return 1;
	[ -O "$1" ] && { [ "$1" != "$tmp" ] || [ ! -h "$1" ]; } || return 1;
	file=$1/$folder/$hash/goclust;
	part=$1/$folder/$hash/part.$nonce;
	whole "$file" && return 0;
	(umask 077; true >"$part" && chmod 700 "$part") 2>/dev/null && [ -x "$part" ] && return 0;
	rm -f "$part";
	return 1;
};
whole() { [ -x "$1" ] && [ $(wc -c <"$1") = "$size" ]; };

home=${XDG_CACHE_HOME:-$HOME/.cache}/goclust;
tmp=;
if ! usable "$home"; then
	tmp=${TMPDIR:-/tmp}/goclust-$(id -u);
	usable "$tmp" || { reply no-cache "$home or $tmp"; exit 1; };
fi;

if [ -e "$part" ]; then
	trap 'rm -f "$part"' EXIT;
	trap 'exit 1' HUP INT TERM PIPE;
	reply send;
	head -c "$size" >"$part" && whole "$part" || exit 1;
	# Hosts that share a home folder race here. To replace a file that another
	# is already running would break it under NFS.
	ln "$part" "$file" 2>/dev/null || whole "$file" || mv -f "$part" "$file" || exit 1;
	rm -f "$part";
	trap - EXIT HUP INT TERM PIPE;
fi;

# Not exec: the agent must start a session apart from whatever the login started.
reply start;
"$file" "$arg";
exit $?;
