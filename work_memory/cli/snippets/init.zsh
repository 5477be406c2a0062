# Work Memory: records each command, unless it starts with a space.
typeset -g _work_memory_session=${_work_memory_session:-zsh-$$-$RANDOM$RANDOM}
typeset -g _work_memory_line= _work_memory_text= _work_memory_folder=

# Only this hook sees the line as typed: HIST_REDUCE_BLANKS takes a leading space off before preexec.
_work_memory_typed() {
    _work_memory_line=$1
}

_work_memory_start() {
    [[ $_work_memory_line == ' '* || $1 == ' '* ]] || _work_memory_text=$1
    _work_memory_folder=$PWD
}

_work_memory_record() {
    local code=$?
    emulate -L zsh
    if [[ -n $_work_memory_text ]]; then
        # A substitution is no job. zsh would leave the terminal with a job for as long as any of it runs.
        : "$(builtin printf %s "$_work_memory_text" 2>/dev/null |
            @STORE@ --cwd "$_work_memory_folder" --exit-code "$code" --session-id "$_work_memory_session" 2>/dev/null)"
    fi
    _work_memory_line= _work_memory_text=
}

autoload -Uz add-zsh-hook
add-zsh-hook zshaddhistory _work_memory_typed
add-zsh-hook preexec _work_memory_start
add-zsh-hook precmd _work_memory_record
