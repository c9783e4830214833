# shellcheck shell=bash
# Completion for egret.
_egret() {
    local word=${COMP_WORDS[COMP_CWORD]} what
    case ${COMP_WORDS[COMP_CWORD - 1]} in
    -r | --read | -c | --config | -o | --output | --sigma | --keylog) what=(-f) ;;
    --spool | --state | --tls-probes | --workloads) what=(-d) ;;
    --user) what=(-u) ;;
    -i | --interface) what=(-W "any $(command ls /sys/class/net)") ;;
    --format) what=(-W "text json ocsf") ;;
    --baseline) what=(-W "yaml nftables") ;;
    --fail-on) what=(-W "low medium high critical") ;;
    --log) what=(-W "http dns tls flow tools http,dns,tls,flow") ;;
    --agents) what=(-W auto) ;;
    --filter | --redis | --syslog | --webhook | --status | --name | --threads) what=(-W "") ;;
    *) what=(-W "-r -i --config --agents --filter --sigma --processes --format --output --log --redis
        --spool --syslog --status --name --baseline --threads --user --fail-on --doctor --check-config --list-rules
        --keylog --tls-probes --workloads --state --evidence --console --webhook --help --version") ;;
    esac
    mapfile -t COMPREPLY < <(compgen "${what[@]}" -- "$word")
}
complete -o filenames -F _egret egret
