#!/usr/bin/env bash
# Completion for weft. Commands and options are read from its --help; file names are the default.

# The words that can be operand number $2 of command $1.
_weft_operands() {
    case $1:$2 in
    sdo:1) echo read write ;;
    sim:1 | backup:1 | restore:1) _weft_buses; compgen -f -X '!*.y*ml' ;;
    scan:1 | sdo:2 | nmt:1 | lss:1 | flash:1 | dump:1) _weft_buses ;;
    diff:1) _weft_buses; compgen -f ;;
    axis:3) echo status reset home move jog ;;
    nmt:2) echo all ;;
    nmt:3) echo start stop preop reset reset-comm ;;
    lss:2) echo scan set ;;
    esac
}

_weft_buses() {
    local type can=280 # ARPHRD_CAN
    for type in /sys/class/net/*/type; do
        [[ -r $type && $(<"$type") == "$can" ]] && basename "${type%/type}"
    done
}

# Whether, by the help text $1, the option $2 is followed by a value.
_weft_takes_value() {
    [[ $2 == --* && $1 == *"  $2 "[A-Z]* ]]
}

# Counts the operands up to the cursor. Bash splits words at ':' and '=', which do not end one.
_weft_position() {
    local i word previous position=0
    for ((i = 2; i <= COMP_CWORD; i++)); do
        word=${COMP_WORDS[i]} previous=${COMP_WORDS[i - 1]}
        [[ $word == --* || $word == [:=] || $previous == [:=] ]] ||
            _weft_takes_value "$1" "$previous" || ((++position))
    done
    echo "$position"
}

_weft() {
    local weft=${1/#\~/$HOME} word=$2 previous=$3 command=${COMP_WORDS[1]} help words=
    if ((COMP_CWORD == 1)) || [[ $command == help ]]; then
        words="$("$weft" --help | sed -nE 's/^  ([a-z]+)  .*/\1/p') --help --version"
    else
        help=$("$weft" "$command" --help 2>/dev/null)
        if [[ $previous == --bus ]]; then
            words=$(_weft_buses)
        elif [[ $previous == --service ]]; then
            words="nmt sync time emcy pdo tpdo rpdo sdo heartbeat guard lss error unknown"
        elif [[ $previous == --behaviour ]]; then
            words="auto none"
        elif _weft_takes_value "$help" "$previous"; then
            words=
        elif [[ $word == -* ]]; then
            words="$(sed -nE 's/^  (--[a-z-]+).*/\1/p' <<<"$help") --help"
        else
            words=$(_weft_operands "$command" "$(_weft_position "$help")")
        fi
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}

complete -o default -F _weft weft
