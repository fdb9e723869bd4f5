# shellcheck shell=bash
# Completes prony's commands, options and values. It asks prony itself, so it is never out of date.

_prony_offer() {
    mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen "$@" -- "$word")
}

_prony_offer_paths() {
    compopt -o filenames 2>/dev/null
    _prony_offer "$1"
}

# The name that the help gives to an option's value; nothing for a flag.
_prony_value_of() {
    local pattern='^  (-[[:alpha:]])?,? +(--[a-z-]+) ([^ ]+)' line
    while IFS= read -r line; do
        if [[ $line =~ $pattern && ($1 == "${BASH_REMATCH[1]}" || $1 == "${BASH_REMATCH[2]}") ]]; then
            echo "${BASH_REMATCH[3]}"
        fi
    done <<<"$help"
}

_prony_value() {
    case $1 in
    FILE | RECORDING) _prony_offer_paths -f ;;
    DIR | PATH) _prony_offer_paths -d ;;
    COMMAND) _prony_offer -c ;;
    PID) _prony_offer -W "$(cd /proc && echo [0-9]*)" ;;
    *'|'*) _prony_offer -W "${1//|/ }" ;;
    esac
}

_prony_operand() {
    case $command in
    get | log | daemon | serve) _prony_offer -W "$("$program" get -i 1ms 2>/dev/null | cut -d ' ' -f 1)" ;;
    trigger) _prony_offer -W "$("$program" trigger --list 2>/dev/null | cut -d ' ' -f 1)" ;;
    selftest) _prony_offer -W "$(sed -n '1{s/.*\[//;s/\].*//;s/|/ /g;p}' <<<"$help")" ;;
    model)
        if [[ " ${COMP_WORDS[*]:2:COMP_CWORD-2} " =~ \ (calibrate|fit|check)\  ]]; then
            _prony_offer_paths -f
        else
            _prony_offer -W 'calibrate fit check'
        fi
        ;;
    job) _prony_offer_paths -d ;;
    view | replay | capture) _prony_offer_paths -f ;;
    esac
}

# The words from COMP_WORDS[$1] on are another program's.
_prony_wrapped() {
    if declare -F _command_offset >/dev/null; then
        _command_offset "$1"
    elif (($1 == COMP_CWORD)); then
        _prony_offer -c
    else
        _prony_offer_paths -f
    fi
}

_prony() {
    local program=${1/#\~/$HOME} command=${COMP_WORDS[1]} word=${COMP_WORDS[COMP_CWORD]} help value i
    COMPREPLY=()
    if ((COMP_CWORD == 1)) || [[ $command == help ]]; then
        _prony_offer -W "$("$program" --help | sed -n 's/^  \([a-z]*\) .*/\1/p') help --help --version"
        return
    fi
    help=$("$program" "$command" --help 2>/dev/null) || return

    for ((i = 2; i <= COMP_CWORD; i++)); do
        case ${COMP_WORDS[i]} in
        --) ((i == COMP_CWORD)) || { _prony_wrapped $((i + 1)); return; } ;;
        -*)
            ((i < COMP_CWORD)) && value=$(_prony_value_of "${COMP_WORDS[i]}") || value=
            [[ $value ]] || continue
            # The shell splits --name=value into three words.
            [[ ${COMP_WORDS[++i]} == = ]] && ((++i))
            ((i < COMP_CWORD)) || { word=${word#=}; _prony_value "$value"; return; }
            ;;
        *) [[ $help != *'[--] COMMAND'* ]] || { _prony_wrapped "$i"; return; } ;;
        esac
    done

    if [[ $word == -* ]]; then
        _prony_offer -W "$(sed -n 's/^  \(-.,\|   \) \(--[a-z-]*\).*/\2/p' <<<"$help")"
    else
        _prony_operand
    fi
}

complete -F _prony prony
