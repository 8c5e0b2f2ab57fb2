"""The installed man page and completions, in the programs that read them."""

import re
import subprocess

import pytest
from installs import ROOT, call
from terminal import type_into

# What is typed, and what the command then gets. The folder holds first-run/ and first.txt.
TYPED = {
    "rep\t": "report",
    "report --form\tjs\t": "report --format json",
    "report --format=mar\t": "report --format=markdown",
    "report --by ori\t--sort wai\t": "report --by origin --sort wait",
    "report --top=3 first.t\t": "report --top=3 first.txt",
    "report --since first.t\t": "report --since first.txt",
    "export --to perf\t-o first.t\t": "export --to perfetto -o first.txt",
    "run -o fir\t": "run -o first-run",
    "run --stacks pyt\t--gpu-t\t": "run --stacks python --gpu-time",
    "run --top 3 -- sha256s\t": "run --top 3 -- sha256sum",
    "run -q cat first.t\t": "run -q cat first.txt",
    "run cat --gpu-t\t": "run cat --gpu-t",
}


@pytest.fixture
def tree(installed):
    return installed("meson")


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "work/first-run").mkdir(parents=True)
    (tmp_path / "work/first.txt").touch()
    return tmp_path / "work"


def options_of(tree):
    """Each subcommand's long options, from --usage: the generator reads --help."""
    names = re.findall(r"X\((\w+), \"", (ROOT / "tools/commands/commands.h").read_text())
    usages = {name: call(tree.command, name, "--usage") for name in names}
    return {
        name: set(re.findall(r"\[(--\w[\w-]*)", usage)) - {"--help", "--usage"}
        for name, usage in usages.items()
    }


def fish_offers(tree, folder, line):
    script = "source $argv[1]; complete -C $argv[2]"
    file = tree.prefix / "share/fish/vendor_completions.d/kprof.fish"
    output = call("fish", "--no-config", "-c", script, file, line, cwd=folder, HOME=folder.parent)
    return [row.partition("\t")[0] for row in output.splitlines()]


def zsh_case(tree, name):
    script = (tree.prefix / "share/zsh/site-functions/_kprof").read_text()
    return script.partition(f"\n{name})\n")[2].partition(";;\n")[0]


def words(line):
    return line.replace("=", " ").replace("/", "").split()


@pytest.mark.parametrize("shell", ["bash", "bash-completion", "zsh"])
def test_tab(tree, folder, shell):
    bash = ["bash", "--norc", "-i"]
    ours = f"source '{tree.prefix}/share/bash-completion/completions/kprof'"
    command, setup = {
        "bash": (bash, ours),
        "bash-completion": (bash, f"source /usr/share/bash-completion/bash_completion; {ours}"),
        "zsh": (
            ["zsh", "-f", "-i"],
            f"fpath+=('{tree.prefix}/share/zsh/site-functions'); autoload compinit; compinit -u -D",
        ),
    }[shell]
    lines = [setup, 'kprof() { echo "$*" >>../got; }', *(f"kprof {typed}" for typed in TYPED)]
    type_into(command, folder, "".join(f"{line}\n" for line in [*lines, "exit"]))
    got = (folder.parent / "got").read_text().splitlines()
    assert list(map(words, got)) == list(map(words, TYPED.values()))


@pytest.mark.parametrize("typed", TYPED)
def test_tab_in_fish(tree, folder, typed):
    line = ""
    for piece in typed.split("\t")[:-1]:
        line += piece
        start, _, word = line.rpartition(" ")
        offers = fish_offers(tree, folder, f"kprof {line}")
        (offer,) = [offer for offer in offers if offer.startswith(word)] or [word]
        line = f"{start} {offer} "
    assert words(line) == words(TYPED[typed])


def test_the_shells_know_every_option(tree, folder):
    script = 'source "$1"; COMP_WORDS=(kprof "$2" --) COMP_CWORD=2; _kprof kprof --; '
    script += 'echo "${COMPREPLY[@]}"'
    bash = tree.prefix / "share/bash-completion/completions/kprof"
    for name, options in options_of(tree).items():
        options |= {"--help"}
        assert set(call("bash", "-c", script, "bash", bash, name).split()) == options
        assert {
            words(offer)[0] for offer in fish_offers(tree, folder, f"kprof {name} --")
        } == options
        case = zsh_case(tree, name)
        assert set(re.findall(r"^ +'\*?(--[\w-]+)", case, re.MULTILINE)) == options


def test_every_offered_value_is_taken(tree):
    for name in options_of(tree):
        assert not re.findall(r".*:(?:KEY|FORMAT|RULES): '", zsh_case(tree, name)), "no values"
        for option, values in re.findall(r"'\*(--[\w-]+)=.*:\((.*)\)'", zsh_case(tree, name)):
            for value in values.split():
                call(tree.command, name, f"{option}={value}", "--help")


def test_man_page(tree):
    page = tree.prefix / "share/man/man1/kprof.1"
    groff = ["groff", "-man", "-ww", "-Tascii", "-P-cbou", page]
    shown = subprocess.run(groff, capture_output=True, text=True, check=True)
    assert shown.stderr == ""
    sections = dict(re.findall(r"\n   kprof (\w+)(.*?)(?=\n {0,3}\w)", shown.stdout, re.DOTALL))
    for name, options in options_of(tree).items():
        listed = re.findall(r"^ {7}(?:-\w, )?(--\w[\w-]*)", sections[name], re.MULTILINE)
        assert set(listed) >= options
    for setting in ["KPROF_OUT=DIR", "KPROF_NVTX=0", "KPROF_GPU_TIME=1", "KPROF_MAX_MB=N"]:
        assert setting in shown.stdout
