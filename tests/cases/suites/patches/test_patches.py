import builtins
import contextlib
import datetime
import functools
import importlib
import importlib.util
import io
import os
import random
import runpy
import statistics
import sys
import tempfile
import unittest
from unittest import mock

import lab
import pytest


@mock.patch("lab.fetch", return_value=5)
def test_the_students_module(fetch, monkeypatch):
    monkeypatch.setattr(lab, "RATE", 3)
    assert lab.price() == 15
    fetch.assert_called_once_with()


def test_a_patch_is_undone():
    with mock.patch.object(lab, "fetch", side_effect=[1, TimeoutError]):
        assert lab.price() == 2
        pytest.raises(TimeoutError, lab.price)
    pytest.raises(ConnectionError, lab.price)


def test_a_patch_that_bears_the_name_of_what_it_replaces(monkeypatch):
    with mock.patch("statistics.mean", autospec=True, return_value=7):
        assert lab.average([1, 3]) == 7
    monkeypatch.setattr(statistics, "mean", functools.wraps(statistics.mean)(lambda values: 8))
    assert lab.average([1, 3]) == 8
    monkeypatch.undo()
    assert lab.average([1, 3]) == 2


def test_a_patch_may_be_labelled_as_pyplot_labels_its_show():
    with mock.patch("lab.fetch", return_value=5):
        lab.label_fetch()
        assert lab.price() == 10


def test_input_and_capsys(monkeypatch, capsys):
    monkeypatch.setattr("builtins.input", lambda prompt: "Ada")
    print("before")
    lab.greet()
    assert capsys.readouterr() == ("before\nHello, Ada\n", "done\n")


def test_input_and_print_as_mocks():
    with mock.patch("lab.input", side_effect=["Ada"]) as ask, mock.patch("builtins.print") as show:
        lab.greet()
    ask.assert_called_once_with("Name: ")
    show.assert_any_call("Hello,", "Ada")


def test_assignment_by_hand():
    real, builtins.input = builtins.input, lambda prompt: "Ada"
    out, sys.stdout = sys.stdout, io.StringIO()
    try:
        lab.greet()
        printed = sys.stdout.getvalue()
    finally:
        builtins.input, sys.stdout = real, out
    assert printed == "Hello, Ada\n"


def test_stdin_and_redirected_stdout():
    with mock.patch("sys.stdin", io.StringIO("Ada\n1\n2\n")), contextlib.redirect_stdout(io.StringIO()) as out:
        lab.greet()
        assert lab.add_lines() == 3
    assert out.getvalue() == "Name: Hello, Ada\n"


def test_stdout_as_a_mock():
    with mock.patch("sys.stdout") as out, mock.patch("builtins.input", return_value="Ada"):
        lab.greet()
    out.write.assert_any_call("Hello,")


def test_capfd(capfd, monkeypatch):
    monkeypatch.setattr(builtins, "input", lambda prompt: "Ada")
    lab.greet()
    assert capfd.readouterr().out == "Hello, Ada\n"


def test_open():
    with mock.patch("builtins.open", mock.mock_open(read_data="a\nb\n")) as opened:
        assert lab.load("x") == ["a", "b"]
        lab.save("y", "text")
    opened.assert_called_with("y", "w")
    opened().write.assert_called_once_with("text")
    pytest.raises(FileNotFoundError, lab.load, "x")


def test_tmp_path(tmp_path, monkeypatch):
    (tmp_path / "a").write_text("one")
    assert lab.copy(tmp_path / "a", tmp_path / "b").read_text() == "one"
    monkeypatch.chdir(tmp_path)
    assert lab.load("b") == ["one"]


def test_tempfile():
    with tempfile.TemporaryDirectory() as folder:
        lab.save(os.path.join(folder, "a"), "one")
        assert os.listdir(folder) == ["a"]


def test_library_functions():
    with mock.patch("random.randint", return_value=0), mock.patch("lab.choice", lambda items: items[-1]):
        assert (lab.roll(), lab.pick([1, 2])) == (0, 2)
    with mock.patch("lab.random.randint", return_value=-1):
        assert lab.roll() == -1
    assert lab.roll() > 0
    with mock.patch("os.path.exists", return_value=True), mock.patch("pathlib.Path.is_file", return_value=True):
        assert lab.exists("x") == (True, True)
    assert lab.exists("x") == (False, False)


def test_time():
    with mock.patch("time.sleep") as sleep, mock.patch("time.monotonic", side_effect=[7]):
        assert lab.wait() == 7
    sleep.assert_called_once_with(100)


def test_a_library_class(monkeypatch):
    day = datetime.date(2020, 1, 2)

    class Fixed(datetime.date):
        @classmethod
        def today(cls):
            return cls(2020, 1, 2)

    monkeypatch.setattr(datetime, "date", Fixed)
    assert lab.today() == day


def test_a_forbidden_built_in():
    with mock.patch("builtins.min", side_effect=LookupError), pytest.raises(LookupError):
        lab.smallest([1])


def test_seed():
    random.seed(4)
    expected = [random.randint(1, 1000) for _ in range(1000)]
    random.seed(4)
    assert [roll() for _ in range(500) for roll in (lab.roll, lambda: random.randint(1, 1000))] == expected


def test_environment_and_arguments(monkeypatch):
    monkeypatch.setenv("LAB_MODE", "fast")
    monkeypatch.setattr(sys, "argv", ["lab", "-v"])
    assert lab.setting() == ("fast", ["-v"])


def test_warnings_and_logs(caplog):
    with pytest.warns(DeprecationWarning, match="use new"), caplog.at_level("INFO"):
        lab.old()
    assert caplog.messages == ["called old"]


def test_exit():
    with pytest.raises(SystemExit) as caught:
        lab.leave()
    assert caught.value.code == 3


def test_reload():
    lab.RATE = 9
    assert importlib.reload(lab).RATE == 2


@pytest.mark.parametrize("how", ["path", "module", "text"])
def test_as_a_program(how, monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", io.StringIO("Ada\n"))
    if how == "text":
        exec(open(lab.__file__).read(), {"__name__": "__main__"})
    elif how == "path":
        runpy.run_path(lab.__file__, run_name="__main__")
    else:
        runpy.run_module("lab", run_name="__main__")
    assert capsys.readouterr().out == "Name: Hello, Ada\n"


def test_loading_by_path():
    spec = importlib.util.spec_from_file_location("copy_of_lab", lab.__file__)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    assert module.smallest([2, 1]) == 1


def test_wrong_on_purpose(capsys):
    lab.old()
    assert capsys.readouterr().out == "new"


class Logs(unittest.TestCase):
    def test_logs(self):
        with self.assertLogs("lab", "INFO") as logs, self.assertWarns(DeprecationWarning):
            lab.old()
        self.assertEqual(logs.output, ["INFO:lab:called old"])
