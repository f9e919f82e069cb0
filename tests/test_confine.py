"""`sealmark-confine` on its own: its command line and its two profiles."""

import json
import os
import shutil
import signal
import socket
import subprocess

import pytest
from processes import Lifeline
from support import BIN, cannot_run, run, write

TOOLS = ("--profile", "tools")
SYSTEM_PATH = "/usr/bin:/bin"


def confine(*words, env=(), **options):
    return run("sealmark-confine", *words, env={"PATH": SYSTEM_PATH, **dict(env)}, **options)


def script(path, text):
    write(path.parent, {path.name: text})
    path.chmod(0o755)
    return path


@pytest.fixture
def secret(tmp_path):
    write(tmp_path, {"private/secret.txt": "swordfish"})
    return tmp_path / "private/secret.txt"


@pytest.fixture
def work(tmp_path):
    (tmp_path / "work").mkdir()
    return tmp_path / "work"


@pytest.fixture(params=["1", ""], ids=["abi1", "uncapped"])
def cap(request):
    return {"SEALMARK_MAX_ABI": request.param}


@pytest.mark.parametrize("profile", ["sealed", "tools"])
def test_a_file_is_read_or_written_only_if_granted(profile, secret):
    assert confine("--profile", profile, "--", "cat", secret, status=1).stdout == ""
    assert confine("--profile", profile, "--read", secret, "--", "cat", secret, status=0).stdout == "swordfish"
    append = ("--", "sh", "-c", f"echo >> {secret}")
    assert confine("--profile", profile, "--read", secret.parent, *append).returncode != 0
    confine("--profile", profile, "--write", secret.parent, *append, status=0)
    assert secret.read_text() == "swordfish\n"


def test_the_status_is_the_commands():
    confine("--", "sh", "-c", "exit 7", status=7)
    confine("--", "sh", "-c", "kill -9 $$", status=137)


@pytest.mark.parametrize(
    ("words", "env", "message"),
    [
        (("--", "no-such-program"), {}, "no-such-program on PATH"),
        (("--read", "/no/such/path", "--", "true"), {}, "/no/such/path"),
        (("--profile", "loose", "--", "true"), {}, "sealed, tools"),
        ((), {}, "CMD"),
        (("--", "true"), {"SEALMARK_MAX_ABI": "0"}, "Linux 5.13"),
        (("--", "true"), {"SEALMARK_MAX_ABI": "new"}, "not a whole number"),
    ],
)
def test_its_own_failures_are_125(words, env, message):
    assert message in confine(*words, env=env, status=125).stderr


def test_the_environment_is_cleared_but_for_what_is_named():
    shown = confine("--env", "KEPT", "--env", "NEW=1", "--", "env", env={"KEPT": "yes", "TOKEN": "x"}, status=0).stdout
    assert {line.split("=")[0] for line in shown.split()} == {"KEPT", "NEW", "LANG", "PATH", "OPENSSL_CONF"}
    assert "TOKEN" not in confine(*TOOLS, "--", "env", env={"TOKEN": "x"}, status=0).stdout


def test_the_log_shows_what_is_granted_and_started_but_no_value_or_argument(secret):
    words = ("--read", secret, "--env", "TOKEN=hush-1", "--", "echo", "hush-2")
    logged = confine(*words, env={"SEALMARK_LOG": "debug"}, status=0)
    [granting] = [line for line in logged.stderr.splitlines() if "granting" in line]
    assert f'read=["{secret}"' in granting and '"TOKEN"' in granting
    assert "started the command" in logged.stderr and "the command ended" in logged.stderr
    assert "hush" not in logged.stderr
    assert logged.stdout == "hush-2\n"
    assert confine(*words, status=0).stderr == ""


def test_no_other_descriptor_is_inherited(secret):
    with secret.open() as held:
        words = ["bash", "-c", f'read -u {held.fileno()} word; echo "$word"']
        assert confine("--", *words, pass_fds=[held.fileno()]).stdout == "\n"
        assert subprocess.check_output(words, pass_fds=[held.fileno()]) == b"swordfish\n"


@pytest.mark.parametrize("profile", ["sealed", "tools"])
def test_the_policys_descriptor_does_not_reach_the_command(profile):
    show_open = "for n in {0..64}; do if : >&$n; then echo $n; fi; done"
    assert confine("--profile", profile, "--", "bash", "-c", show_open, status=0).stdout.split() == ["0", "1", "2"]


def test_a_launcher_takes_its_policy_from_a_descriptor_or_an_argument(tmp_path):
    policy = json.dumps({"env": {"WORD": "given"}, "unisolated": True})
    write(tmp_path, {"policy.json": policy})
    parent = ("--parent", os.getpid())
    command = ("--", "/usr/bin/env")
    assert confine(*parent, "--policy", policy, *command, status=0).stdout == "WORD=given\n"
    with (tmp_path / "policy.json").open() as file:
        words = (*parent, "--policy-fd", file.fileno(), *command)
        assert confine(*words, pass_fds=[file.fileno()], status=0).stdout == "WORD=given\n"
        assert "cannot read the policy" in confine(*words, status=125).stderr
    confine(*parent, *command, status=125)
    confine("--policy", policy, *command, status=125)


def test_a_terminal_that_is_passed_in_cannot_be_changed():
    ends = os.openpty()
    confine("--", "stty", "size", stdin=ends[1], status=0)
    confine("--", "stty", "-echo", stdin=ends[1], status=1)
    subprocess.run(["stty", "-echo"], stdin=ends[1], check=True)
    for end in ends:
        os.close(end)


def test_sealed_reaches_no_other_program():
    assert "ran" not in confine("--", "sh", "-c", "/bin/echo ran; exec /bin/echo ran").stdout
    confine("--", "cat", "/bin/sh", status=1)
    assert confine(*TOOLS, "--", "sh", "-c", "/bin/echo ran; true", status=0).stdout == "ran\n"


def test_sealed_runs_a_script_by_its_absolute_interpreter(tmp_path):
    program = script(tmp_path / "hello", '#!/bin/sh -e\necho "$1"; false; echo on')
    assert confine("--", program, "hello", status=1).stdout == "hello\n"


def test_sealed_resolves_env_to_the_real_interpreter_and_no_neighbour(tmp_path, secret):
    shutil.copy("/bin/sh", secret.with_name("shell"))
    (tmp_path / "links").mkdir()
    (tmp_path / "links/myshell").symlink_to(secret.with_name("shell"))
    program = script(tmp_path / "hello", f'#!/usr/bin/env myshell\necho "$PATH"; read word < {secret}; echo "$word"')
    shown = confine("--", program, env={"PATH": str(tmp_path / "links")}, status=0).stdout
    assert shown.startswith(f"{secret.parent}:")
    assert "swordfish" not in shown
    assert "swordfish" in confine("--read", secret, "--", program, env={"PATH": str(tmp_path / "links")}).stdout


@pytest.mark.parametrize("line", ["/usr/bin/env nowhere", "/usr/bin/env", "/no/such", "sh", "/bin/sh\r", "{itself}"])
def test_an_interpreter_that_cannot_be_resolved_is_125(tmp_path, line):
    program = script(tmp_path / "hello", f"#!{line.format(itself=tmp_path / 'hello')}\necho ran".encode())
    assert "#! line" in confine("--", program, status=125).stderr


@pytest.mark.parametrize(
    ("root", "variable", "credentials"),
    [
        (".cargo", None, "credentials.toml"),
        ("moved", "CARGO_HOME", "credentials"),
        ("moved", "CARGO_HOME", "config.toml"),
        (".nvm", None, "versions/node/v1/etc/npmrc"),
        ("moved", "PYENV_ROOT", "versions/3.12/pip.conf"),
    ],
)
def test_tools_runs_a_toolchain_but_cannot_read_its_credentials(tmp_path, secret, root, variable, credentials):
    root = tmp_path / root
    write(root, {credentials: 'token = "swordfish"'})
    tool = script(root / "bin/tool", "#!/bin/sh\necho ran")
    env = {"HOME": str(tmp_path), "PATH": f"{tool.parent}:{SYSTEM_PATH}", **({variable: str(root)} if variable else {})}
    words = ["sh", "-c", f"tool; cat {root / credentials} {secret}; echo >> {tool} || echo read-only"]
    assert confine(*TOOLS, "--", *words, env=env).stdout == "ran\nread-only\n"
    assert subprocess.check_output(words, env=env).count(b"swordfish") == 2


def test_a_toolchain_variable_that_names_the_home_grants_nothing(secret):
    home = str(secret.parent)
    confine(*TOOLS, "--", "cat", secret, env={"HOME": home, "CARGO_HOME": home}, status=1)
    confine(*TOOLS, "--", "cat", secret, env={"HOME": "/nowhere", "CARGO_HOME": home}, status=0)


def test_a_tool_is_widened_only_to_the_real_parts_of_its_installation(tmp_path, secret):
    tool = script(tmp_path / "env/bin/tool", '#!/bin/sh\ncat "$1"')
    write(tmp_path / "env", {"bin/neighbour": "next door"})
    confine(*TOOLS, "--", tool, tool.with_name("neighbour"), status=1)
    write(tmp_path / "env", {"pyvenv.cfg": ""})
    (tmp_path / "env/lib").symlink_to(secret.parent)
    confine(*TOOLS, "--", tool, tool.with_name("neighbour"), status=0)
    confine(*TOOLS, "--", tool, secret, status=1)


def test_tools_has_no_network():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        words = ["bash", "-c", f"echo > /dev/tcp/127.0.0.1/{listener.getsockname()[1]}"]
        assert "Permission denied" in confine(*TOOLS, "--", *words, status=1).stderr
        subprocess.run(words, check=True)


def test_tools_builds_and_runs_a_program(work, cap):
    if not shutil.which("cc", path=SYSTEM_PATH):
        cannot_run("no C compiler")
    write(work, {"main.c": "int main(void) { return 42; }"})
    confine(*TOOLS, "--write", work, "--", "sh", "-c", "cc main.c && ./a.out", cwd=work, env=cap, status=42)


def test_tools_changes_modes_only_where_it_may_write(work, secret, cap):
    before = secret.stat().st_mode
    words = f"touch own; ln -s {secret} link; chmod 4750 own link {secret}; ln {secret} hard"
    confine(*TOOLS, "--write", work, "--read", secret, "--", "sh", "-c", words, cwd=work, env=cap, status=1)
    assert (work / "own").stat().st_mode & 0o7777 == 0o750
    assert secret.stat().st_mode == before


def test_tools_signals_its_own_processes_and_no_other(cap):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, start_new_session=True) as outsider:
        words = f"kill -TERM {outsider.pid}; kill -TERM -{outsider.pid}; sleep 60 & kill $!; wait $!"
        confine(*TOOLS, "--", "bash", "-c", words, env=cap, status=128 + signal.SIGTERM)
        assert outsider.poll() is None


def test_tools_leaves_no_process_behind(cap):
    with Lifeline() as line:
        confine(*TOOLS, "--", "sh", "-c", "setsid sleep 600 & (sleep 600 &)", env=cap, status=0, **line.options)
        assert line.all_ended()


@pytest.mark.parametrize("sent", [signal.SIGTERM, signal.SIGKILL])
def test_the_command_ends_with_the_wrapper(sent):
    with Lifeline() as line:
        words = [BIN / "sealmark-confine", "--", "sh", "-c", "trap '' TERM; echo; while :; do :; done"]
        wrapper = subprocess.Popen(words, stdout=line.writer)
        os.read(line.reader, 1)
        wrapper.send_signal(sent)
        wrapper.wait()
        assert line.all_ended()
