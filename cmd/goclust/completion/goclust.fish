# fish completion for goclust
function __goclust_candidates
    set -l words (commandline -opc)
    set -l typed (commandline -ct)
    set -l program (string replace -r '^~' -- $HOME $words[1])
    $program __complete $words[2..] "$typed" 2>/dev/null
end
complete -c goclust -e
complete -c goclust -f -a '(__goclust_candidates | string match -v :files)'
complete -c goclust -F -n '__goclust_candidates | string match -q :files'
