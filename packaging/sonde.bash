# shellcheck shell=bash
# Completes sonde in bash, with the bash-completion package. Commands, options, views and formats come from --help.

# Prints the first word of each line in the lists whose headings match.
_sonde_listed() {
    sed -n "/^$1.*:\$/,/^\$/s/^  \([a-z-]*\) .*/\1/p" <<<"$help"
}

_sonde_offer() {
    mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -W "$*" -- "$cur")
}

# Prints what stands for an option's value in the help, such as FILE; nothing if it takes none.
_sonde_placeholder() {
    [[ $1 =~ ^--?[a-z-]+$ ]] && sed -nE "/^  (-., )?$1[,=]/s/^  (-., )?--[a-z-]+=([^ ]+).*/\2/p" <<<"$help"
}

_sonde_value() {
    case $1:$2 in
    --strategy:*) _sonde_offer deep callgraph ;;
    --sampler:*) _sonde_offer auto perf ptrace ;;
    --policy:*) _sonde_offer phase periodic random ;;
    --state:*) _sonde_offer running waiting all ;;
    --graph:*) _sonde_offer control dependences both ;;
    --hints:*) _filedir sonde ;;
    *:VIEW) _sonde_offer "$(_sonde_listed Views)" ;;
    *:FORMAT) _sonde_offer "$(_sonde_listed Formats)" ;;
    *:PID) _sonde_offer "$(cd /proc && echo [0-9]*)" ;;
    *:DIR) _filedir -d ;;
    *:FILE | *:OUT) _filedir ;;
    esac
}

# Hands the rest of the line to the completion of the program that sonde is to launch, if the cursor is in that part.
_sonde_program() {
    local i
    for ((i = $1; i < cword; i++)); do
        [[ ${words[i]} == -* ]] || break
        [[ ${words[i]} == -- ]] && ((++i)) && break
        [[ $(_sonde_placeholder "${words[i]}") ]] && ((++i))
    done
    ((i < cword)) || { ((i == cword)) && [[ ${words[i - 1]} == -- ]]; } || return
    # Bash's own list is also split at each = and colon.
    local before offset=0
    printf -v before %s "${words[@]:0:i}"
    while [[ $before ]] && ((offset < COMP_CWORD)); do
        before=${before:${#COMP_WORDS[offset++]}}
    done
    _command_offset "$offset"
    return 0
}

_sonde() {
    local cur prev words cword split help placeholder
    _init_completion -s -n : || return
    local sonde=${1/#\~\//$HOME/} command=${words[1]} first=2
    if [[ $cword == 1 && ${words[1]} != -* || $cword == 2 && $command == help ]]; then
        help=$("$sonde" --help 2>/dev/null)
        _sonde_offer "$(_sonde_listed Commands)" help
        return
    fi
    [[ $command == -* ]] && command=diagnose first=1
    help=$("$sonde" help "$command" 2>/dev/null) || return
    [[ $help == *'-- COMMAND'* ]] && _sonde_program $first && return

    placeholder=$(_sonde_placeholder "$prev")
    if [[ $placeholder || $split == true ]]; then
        _sonde_value "$prev" "$placeholder"
    elif [[ $cur != -* && $help =~ OPTION...\]\ (FILE|OLD) ]]; then
        _filedir sonde
    else
        _sonde_offer "$(sed -nE 's/^  (-., )?(--[a-z-]+).*/\2/p' <<<"$help")"
        [[ $help == *'-- COMMAND'* ]] && _sonde_offer --
        [[ $help == *'[--to]'* ]] && _sonde_offer --to
        ((cword == 1)) && _sonde_offer --version
    fi
    return 0
}

complete -F _sonde sonde
