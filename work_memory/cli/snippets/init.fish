# Work Memory: records each command, unless it starts with a space or the shell is in private mode.
set -q _work_memory_session; or set -g _work_memory_session fish-$fish_pid-(random)(random)

function _work_memory_start --on-event fish_preexec
    set -g _work_memory_folder $PWD
end

function _work_memory_record --on-event fish_postexec
    set -l code $status
    if test -z "$fish_private_mode"; and set -q _work_memory_folder; and string match -qr '^[^ ]' -- $argv[1]
        builtin printf %s $argv[1] |
            @STORE@ --cwd $_work_memory_folder --exit-code $code --session-id $_work_memory_session 2>/dev/null
    end
end
