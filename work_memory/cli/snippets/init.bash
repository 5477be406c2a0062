# Work Memory: records each command, unless it starts with a space or is kept out of bash's history.
_work_memory_session=${_work_memory_session:-bash-$$-$RANDOM$RANDOM}

# Runs first at each prompt, while $? is still the command's.
_work_memory_record() {
    local code=$? folder=${_work_memory_folder-} entry text before
    _work_memory_folder=
    [[ -n $folder ]] || return $code
    entry=$(HISTTIMEFORMAT='%s;' builtin history 1 2>/dev/null)
    [[ -n $entry && $entry != "$_work_memory_entry" ]] || return $code
    text=${entry#*;}
    if [[ -n ${_work_memory_ignoredups-} && $text == "${_work_memory_entry#*;}" ]]; then
        before=$(HISTTIMEFORMAT='%s;' builtin history 2 2>/dev/null)
        if [[ $before == "$_work_memory_entry"$'\n'* ]]; then
            entry=${entry#"${entry%%[0-9]*}"}
            builtin history -d "${entry%%[!0-9]*}"
        fi
    fi
    if [[ $text != ' '* ]]; then
        builtin printf %s "$text" 2>/dev/null |
            @STORE@ --cwd "$folder" --exit-code "$code" --session-id "$_work_memory_session" 2>/dev/null
    fi
    return $code
}

# Runs last at each prompt, after any hook that reloads the history.
_work_memory_mark() {
    local code=$?
    _work_memory_folder=$PWD
    _work_memory_entry=$(HISTTIMEFORMAT='%s;' builtin history 1 2>/dev/null)
    # Under ignoredups a repeated command looks the same as a hidden one, so repeats are dropped above instead.
    if [[ ${HISTCONTROL-} == *ignoredups* || ${HISTCONTROL-} == *ignoreboth* ]]; then
        _work_memory_ignoredups=1
        HISTCONTROL=${HISTCONTROL//ignoreboth/ignorespace}
        HISTCONTROL=${HISTCONTROL//ignoredups/}
    fi
    # Only by the first prompt have the startup files added all their hooks.
    if [[ -z ${_work_memory_placed-} ]]; then
        _work_memory_placed=1
        PROMPT_COMMAND=_work_memory_record$'\n'${PROMPT_COMMAND-}
        if ((${#PROMPT_COMMAND[@]} > 1)); then
            PROMPT_COMMAND+=(_work_memory_mark)
        elif [[ $PROMPT_COMMAND != *_work_memory_mark ]]; then
            PROMPT_COMMAND+=$'\n'_work_memory_mark
        fi
    fi
    return $code
}

if [[ ${PROMPT_COMMAND-} != *_work_memory_mark* ]]; then
    _work_memory_placed=
    PROMPT_COMMAND=${PROMPT_COMMAND:+$PROMPT_COMMAND$'\n'}_work_memory_mark
fi
