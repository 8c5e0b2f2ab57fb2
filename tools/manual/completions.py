"""Generates the completion scripts for bash, zsh and fish."""

import re
from shlex import quote

from options import Command, Option

BASH = r"""# Completion for kprof, made from its --help.

# For subcommand $1, sets `options`, the kind of `operands`, and the kind of `value` of option $2.
_kprof_describe() {
    options=--help operands= value=
    case $1 in
@COMMANDS@
    esac
}

_kprof_offer() {
    case $1 in
    file | directory | command)
        compopt -o filenames 2>/dev/null
        mapfile -t COMPREPLY < <(compgen -A "$1" -- "$2")
        ;;
    *) mapfile -t COMPREPLY < <(compgen -W "${1#words:}" -- "$2") ;;
    esac
}

_kprof() {
    local word=$2 options operands value ended= i
    COMPREPLY=()
    if ((COMP_CWORD == 1)); then
        _kprof_offer "words:@NAMES@ --help --version" "$word"
        return
    fi
    # Bash splits --option=value into three words.
    for ((i = 2; i < COMP_CWORD; i++)); do
        _kprof_describe "${COMP_WORDS[1]}" "${COMP_WORDS[i]}"
        if [[ -z $ended && $value ]]; then
            [[ ${COMP_WORDS[i + 1]} != = ]] || ((i++))
            if ((++i >= COMP_CWORD)); then
                _kprof_offer "$value" "$word"
                return
            fi
            while [[ ${COMP_WORDS[i + 1]} == [=:] ]]; do ((i += 2)); done
        elif [[ -z $ended && ${COMP_WORDS[i]} == -* ]]; then
            [[ ${COMP_WORDS[i]} != -- ]] || ended=yes
        elif [[ $operands == command ]]; then
            if declare -F _command_offset >/dev/null; then
                _command_offset "$i"
            else
                _kprof_offer file "$word"
            fi
            return
        fi
    done
    _kprof_describe "${COMP_WORDS[1]}" ""
    if [[ -z $ended && $word == -* ]]; then
        _kprof_offer "words:$options" "$word"
    else
        _kprof_offer "$operands" "$word"
    fi
}

complete -F _kprof kprof
"""

ZSH = """#compdef kprof
# Made from kprof's --help.

local -a subcommands=(
@NAMES@
)
if ((CURRENT == 2)); then
    _describe command subcommands
    return
fi
shift words
((CURRENT--))
case $words[1] in
@COMMANDS@
esac
"""

FISH = """# Completion for kprof, made from its --help.

function __kprof_is --argument-names name
    set -l words (commandline -opc)
    test "$words[2]" = $name
end

# Prints the program that `kprof run` is given, and its arguments so far.
function __kprof_program
    set -l words (commandline -opc)
    set -e words[1..2]
    while string match -q -- '-*' $words[1]
        set -l option $words[1]
        set -e words[1]
        test $option = --; and break
        contains -- $option @VALUED@; and set -e words[1]
    end
    string escape -- $words
end

function __kprof_before_program
    test (count (__kprof_program)) = 0
end

complete -c kprof -f
"""


def bash_value(option: Option) -> str:
    if option.takes_folder:
        return "directory"
    return "file" if option.takes_file else "words:" + " ".join(option.choices)


def bash_case(command: Command) -> str:
    flags = " ".join(f"--{option.long}" for option in command.options)
    operands = "command" if command.takes_program else "file" if command.takes_files else "''"
    lines = [f"{command.name})", f"    options+=' {flags}' operands={operands}", "    case $2 in"]
    lines += [
        f"    {' | '.join(option.spellings)}) value={quote(bash_value(option))} ;;"
        for option in command.options
        if option.argument
    ]
    return "\n".join(f"    {line}" for line in [*lines, "    esac", "    ;;"])


def bash(commands: list[Command]) -> str:
    names = " ".join(command.name for command in commands)
    return BASH.replace("@NAMES@", names).replace("@COMMANDS@", "\n".join(map(bash_case, commands)))


def zsh_specs(option: Option) -> list[str]:
    text = re.sub(r"[\[\]\\]", r"\\\g<0>", option.text)
    if not option.argument:
        return [f"{spelling}[{text}]" for spelling in option.spellings]
    action = "_files -/" if option.takes_folder else "_files" if option.takes_file else " "
    if option.choices:
        action = f"({' '.join(option.choices)})"
    name = option.argument.replace(":", r"\:")
    return [
        f"*{spelling}{'=' if spelling.startswith('--') else '+'}[{text}]:{name}:{action}"
        for spelling in option.spellings
    ]


def zsh_case(command: Command) -> str:
    specs = [spec for option in command.options for spec in zsh_specs(option)]
    specs.append("--help[List the options]")
    if command.takes_program:
        specs += ["(-)1:program:_command_names -e", "*::argument:_normal"]
    elif command.takes_files:
        specs.append("*:run:_files")
    listed = "".join(f" \\\n        {quote(spec)}" for spec in specs)
    return f"{command.name})\n    _arguments -S{listed}\n    ;;"


def zsh(commands: list[Command]) -> str:
    names = "\n".join(f"    {quote(f'{command.name}:{command.summary}')}" for command in commands)
    return ZSH.replace("@NAMES@", names).replace("@COMMANDS@", "\n".join(map(zsh_case, commands)))


def fish_line(condition: str, *words: str) -> str:
    quoted = (quote(word.replace("\\", "\\\\")) for word in (condition, *words))
    return f"complete -c kprof -n {' '.join(quoted)}\n"


def fish_words(option: Option) -> list[str]:
    words = ["-l", option.long, "-d", option.text] + (["-s", option.short] if option.short else [])
    if option.takes_folder:
        return [*words, "-xa", "(__fish_complete_directories (commandline -ct))"]
    if option.takes_file:
        return [*words, "-rF"]
    return [*words, "-xa", " ".join(option.choices)] if option.argument else words


def fish(commands: list[Command]) -> str:
    (run,) = (command for command in commands if command.takes_program)
    valued = [word for option in run.options if option.argument for word in option.spellings]
    text = FISH.replace("@VALUED@", " ".join(valued))
    for command in commands:
        text += fish_line("__fish_use_subcommand", "-a", command.name, "-d", command.summary)
        inside = f"__kprof_is {command.name}"
        if command.takes_program:
            program = "(complete -C (string join -- ' ' (__kprof_program) (commandline -ct)))"
            text += fish_line(inside, "-a", program)
            inside += "; and __kprof_before_program"
        elif command.takes_files:
            text += fish_line(inside, "-F")
        text += "".join(fish_line(inside, *fish_words(option)) for option in command.options)
        text += fish_line(inside, "-l", "help", "-d", "List the options")
    return text
