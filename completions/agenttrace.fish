# agenttrace --complete gets the words so far, and prints candidates, ":files" or ":commands".
function __agenttrace_candidates
    set -l word (commandline -ct)
    set -l candidates (agenttrace --complete (commandline -opc)[2..-1] "$word" 2>/dev/null)
    switch "$candidates[1]"
        case :files
            __fish_complete_path "$word"
        case :commands
            __fish_complete_command
        case '*'
            string join \n -- $candidates
    end
end
complete -c agenttrace -f -a '(__agenttrace_candidates)'
