"""The Rust crates depend on each other in one direction, and so do each crate's top-level modules.

import-linter does the same for the Python layer, from its contracts in pyproject.toml.
"""

import graphlib
import json
import re
import subprocess

import pytest
from support import ROOT, write

# By folder, the crates of ours that each may use. `confine` and `watchdog` are the sandbox code.
MAY_USE = {
    "formats": set(),
    "planner": {"formats"},
    "recorder": {"formats"},
    "gradebook": {"formats", "planner", "recorder"},
    "confine": {"formats"},
    "watchdog": {"formats", "confine"},
    "harness": {"formats", "planner", "confine", "watchdog"},
    "cli": {"formats", "planner", "recorder", "gradebook", "confine", "watchdog", "harness"},
}


def test_each_crate_uses_only_the_crates_below_it():
    command = ["cargo", "metadata", "--no-deps", "--offline", "--format-version=1"]
    packages = json.loads(subprocess.check_output(command, cwd=ROOT))["packages"]
    folders = {package["name"]: package["manifest_path"].split("/")[-2] for package in packages}
    assert set(folders.values()) == set(MAY_USE)
    for package in packages:
        crate = folders[package["name"]]
        used = {folders[each["name"]] for each in package["dependencies"] if each["name"] in folders}
        assert used <= MAY_USE[crate], f"{crate} must not use {used - MAY_USE[crate]}"


def product_code(path):
    """A file's text, without its comments and the unit tests at its end."""
    text = re.split(r"#\[cfg\(test\)\]\s*mod \w+ \{", path.read_text())[0]
    return re.sub(r"(?m)^\s*//.*", "", text)


def names_after(prefix, code):
    """The first name of each path that starts so: `a` for `crate::a::b`, and `a` and `c` for `crate::{a::b, c}`."""
    names = set(re.findall(rf"(?<![\w:]){prefix}(\w+)", code))
    for group in re.findall(rf"(?<![\w:]){prefix}\{{([^;]*)\}};", code):
        without_inner_groups = re.sub(r"\{[^{}]*\}", "", group)
        names.update(re.findall(r"(?:^|,)\s*(\w+)", without_inner_groups))
    return names


def module_graph(source):
    """For each top-level module in a crate's `src`, the others that it uses, directly or by a name in `lib.rs`."""
    root = product_code(source / "lib.rs")
    modules = set(re.findall(r"\bmod (\w+);", root))
    module_of = {name: module for module in modules for name in names_after(f"use (?:crate::)?{module}::", root)}
    module_of.update({module: module for module in modules})
    graph = {module: set() for module in modules}
    for path in source.rglob("*.rs"):
        parts = path.relative_to(source).with_suffix("").parts
        module = parts[0]
        if module not in modules or "tests" in parts:
            continue
        depth = len([part for part in parts if part != "mod"])
        code = product_code(path)
        names = names_after("crate::", code) | names_after("super::" * depth, code)
        graph[module] |= {module_of[name] for name in names if name in module_of} - {module}
    return graph


def find_circle(graph):
    """Modules of which each uses the next, and of which the last is the first. None if there are none."""
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        return error.args[1][::-1]
    return None


@pytest.mark.parametrize("crate", MAY_USE)
def test_a_crate_has_no_circle_of_modules(crate):
    graph = module_graph(ROOT / crate / "src")
    assert graph
    circle = find_circle(graph)
    assert circle is None, " uses ".join(circle)


@pytest.mark.parametrize(
    ("line", "closes_circle"),
    [
        ("use crate::upper::Thing;", True),
        ("use crate::{other::{a, b}, upper};", True),
        ("use crate::Thing;", True),
        ("use super::super::upper;", True),
        ("fn run() { crate::upper::run() }", True),
        ("use crate::{other::{a, upper}};", False),
        ("use super::upper;", False),
        ("/// See [`crate::upper`].", False),
    ],
)
def test_a_circle_is_found_however_it_is_written(tmp_path, line, closes_circle):
    root = "mod lower;\nmod other;\nmod upper;\npub use upper::{Thing, run};"
    write(tmp_path, {"lib.rs": root, "upper.rs": "use crate::lower;", "lower/inner.rs": line})
    assert (find_circle(module_graph(tmp_path)) is not None) == closes_circle
