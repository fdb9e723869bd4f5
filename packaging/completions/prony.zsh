#compdef prony
# Completes prony's commands, options and values. It asks prony itself, so it is never out of date.

local program=${~words[1]} command=$words[2] help line spec action
local -a specs match mbegin mend

if ((CURRENT == 2)) || [[ $command == help ]]; then
    for line in ${(f)"$($program --help)"}; do
        [[ $line == (#b)'  '([a-z]##)' '##(*) ]] && specs+=("$match[1]:$match[2]")
    done
    _describe command specs
    return
fi
help=$($program $command --help 2>/dev/null) || return

# An option's description may start, or go on, on the next line.
for line in ${(f)${${help#*Options:}//$'\n'          ' '#/  }}; do
    [[ $line == (#b)'  '(-?|)(,|)' '##(--[a-z-]##)(' '[^\ ]##|)' '##(*) ]] || continue
    local letter=$match[1] name=$match[3] value=${match[4]# } text=${match[5]//  / }
    case $value in
    FILE | RECORDING) action=_files ;;
    DIR | PATH) action=_directories ;;
    COMMAND) action=_cmdstring ;;
    PID) action=_pids ;;
    *'|'*) action="(${value//|/ })" ;;
    *) action=' ' ;;
    esac
    spec="[${text//(#m)[\[\]:]/\\$MATCH}]${value:+:${value//:/\\:}:$action}"
    specs+=("*$name${value:+=}$spec" ${letter:+"*$letter${value:++}$spec"})
done

case $command in
get | log | daemon | serve) specs+=('*:meter:{compadd -- ${${(f)"$($program get -i 1ms 2>/dev/null)"}%% *}}') ;;
trigger) specs+=(':event:{compadd -- ${${(f)"$($program trigger --list)"}%% *}}') ;;
selftest) specs+=("*:part:(${${${${help%%$'\n'*}##*\[}%\]*}//|/ })") ;;
model) specs+=(':action:(calibrate fit check)' '*:file:_files') ;;
job) specs+=(':directory:_directories') ;;
view | replay | capture) specs+=('*:file:_files') ;;
esac
[[ $help == *'[--] COMMAND'* ]] && specs+=('(-)*:::command:_normal')

local dashes=$words[(i)--]
if ((dashes < CURRENT)); then
    shift $dashes words
    ((CURRENT -= dashes))
    _normal
else
    shift words
    ((CURRENT--))
    _arguments -s $specs
fi
