# Answers like llama-bench, with a speed that depends on the flags.
case "$*" in
*"-fa 0 -rtr 0 -p 256"*) speed=25 ;;
*"-fa 1 -rtr 1 -p 0"*) speed=8 ;;
*) speed=1 ;;
esac
echo "{\"avg_ts\": $speed}"
