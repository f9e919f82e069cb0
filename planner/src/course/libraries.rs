//! Tells a library from a module that students are to write.

use std::collections::HashMap;

/// `sys.stdlib_module_names` of CPython 3.10 to 3.14, without the private ones.
const STANDARD: &str = "abc aifc annotationlib antigravity argparse array ast asynchat asyncio asyncore atexit \
    audioop base64 bdb binascii binhex bisect builtins bz2 cProfile calendar cgi cgitb chunk cmath cmd code codecs \
    codeop collections colorsys compileall compression concurrent configparser contextlib contextvars copy copyreg \
    crypt csv ctypes curses dataclasses datetime dbm decimal difflib dis distutils doctest email encodings ensurepip \
    enum errno faulthandler fcntl filecmp fileinput fnmatch fractions ftplib functools gc genericpath getopt getpass \
    gettext glob graphlib grp gzip hashlib heapq hmac html http idlelib imaplib imghdr imp importlib inspect io \
    ipaddress itertools json keyword lib2to3 linecache locale logging lzma mailbox mailcap marshal math mimetypes \
    mmap modulefinder msilib msvcrt multiprocessing netrc nis nntplib nt ntpath nturl2path numbers opcode operator \
    optparse os ossaudiodev pathlib pdb pickle pickletools pipes pkgutil platform plistlib poplib posix posixpath \
    pprint profile pstats pty pwd py_compile pyclbr pydoc pydoc_data pyexpat queue quopri random re readline reprlib \
    resource rlcompleter runpy sched secrets select selectors shelve shlex shutil signal site smtpd smtplib sndhdr \
    socket socketserver spwd sqlite3 sre_compile sre_constants sre_parse ssl stat statistics string stringprep \
    struct subprocess sunau symtable sys sysconfig syslog tabnanny tarfile telnetlib tempfile termios textwrap this \
    threading time timeit tkinter token tokenize tomllib trace traceback tracemalloc tty turtle turtledemo types \
    typing unicodedata unittest urllib uu uuid venv warnings wave weakref webbrowser winreg winsound wsgiref xdrlib \
    xml xmlrpc zipapp zipfile zipimport zlib zoneinfo";
/// A test that imports one of these means the library, even where it is not installed.
const WELL_KNOWN: &str = "PIL freezegun gradescope_utils hypothesis matplotlib mock networkx nose numpy pandas \
    parameterized pytest pytest_asyncio pytest_mock requests scipy sklearn sympy timeout_decorator torch yaml";
/// A module that imports one of these is written to test.
pub const TEST_TOOLS: [&str; 4] = ["unittest", "pytest", "gradescope_utils", "hypothesis"];

/// Takes top-level modules' names, and gives those that are installed. `None` where Python is not to be asked.
pub type Installed<'a> = &'a dyn Fn(&[String]) -> Option<Vec<String>>;

pub fn is_known_library(name: &str) -> bool {
    name.starts_with('_') || STANDARD.split_whitespace().chain(WELL_KNOWN.split_whitespace()).any(|known| known == name)
}

/// Asks about each name once, since asking starts a process.
pub struct Libraries<'a> {
    ask: Installed<'a>,
    answers: HashMap<String, Option<bool>>,
}

impl<'a> Libraries<'a> {
    pub fn new(ask: Installed<'a>) -> Self {
        Self { ask, answers: HashMap::new() }
    }

    pub fn look_up(&mut self, mut names: Vec<String>) {
        names.retain(|name| !is_known_library(name) && !self.answers.contains_key(name));
        if names.is_empty() {
            return;
        }
        let installed = (self.ask)(&names);
        for name in names {
            let answer = installed.as_ref().map(|installed| installed.contains(&name));
            self.answers.insert(name, answer);
        }
    }

    /// `None` if that is not known.
    pub fn has(&self, name: &str) -> Option<bool> {
        if is_known_library(name) { Some(true) } else { self.answers.get(name).copied().flatten() }
    }
}
