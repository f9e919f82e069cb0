//! Ready-made grants: a program with its libraries, what interpreters need of the system, and an installed tool.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::error::Error;
use crate::policy::{Policy, elf, program};

/// Public files that the standard library and common packages open. Several are opened only if they exist, and
/// then a refusal is an error.
#[rustfmt::skip]
const RUNTIME: &[&str] = &[
    // Extension modules load the system's libraries. Locales live here too.
    "/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/usr/local/lib64", elf::LOADER_CACHE,
    // Languages and time zones.
    "/usr/share/locale", "/usr/share/zoneinfo", "/etc/localtime", "/etc/timezone",
    // `mimetypes`.
    "/etc/mime.types", "/etc/httpd/mime.types", "/etc/httpd/conf/mime.types", "/etc/apache/mime.types",
    "/etc/apache2/mime.types", "/usr/local/etc/mime.types",
    // `ssl` and `hashlib`: settings and public certificates, but not the private keys beside them.
    "/etc/ssl/openssl.cnf", "/etc/ssl/certs", "/etc/ssl/cert.pem", "/usr/share/ca-certificates",
    "/etc/pki/tls/openssl.cnf", "/etc/pki/ca-trust/extracted", "/usr/share/crypto-policies", "/etc/crypto-policies",
    // Plots.
    "/usr/share/fonts", "/usr/local/share/fonts", "/usr/share/matplotlib", "/etc/matplotlibrc",
    "/dev/urandom", "/dev/random", "/dev/zero",
];

/// The same for macOS. Of a package manager only its software is granted: its `etc` and `var` can hold passwords.
#[rustfmt::skip]
const MACOS_RUNTIME: &[&str] = &[
    // Homebrew on Apple's processors and on Intel's, and MacPorts.
    "/opt/homebrew/Cellar", "/opt/homebrew/lib", "/usr/local/Cellar", "/opt/local/lib",
    "/opt/homebrew/etc/openssl@3/openssl.cnf", "/usr/local/etc/openssl@3/openssl.cnf",
    "/var/db/timezone", "/usr/share/icu", "/Library/Fonts",
];
/// Beside the `bin` of a framework build of Python: the program that its `python3` goes on to execute, and its library.
const FRAMEWORK_PARTS: [&str; 2] = ["Resources/Python.app", "Python"];

/// Compilers and the like keep helper programs among the libraries.
#[rustfmt::skip]
const SYSTEM_PROGRAMS: &[&str] = &[
    "/bin", "/sbin", "/lib", "/lib64", "/usr/bin", "/usr/sbin", "/usr/lib", "/usr/lib64", "/usr/libexec", "/usr/share",
    "/usr/include", "/usr/local/bin", "/usr/local/sbin", "/usr/local/lib", "/usr/local/libexec", "/usr/local/share",
    "/usr/local/include",
];

/// Their programs are granted by [`SYSTEM_PROGRAMS`].
const SYSTEM_PREFIXES: [&str; 3] = ["/", "/usr", "/usr/local"];
/// The parts of a compiler's own prefix that hold software. So does a folder that is named after its target.
const COMPILER_PARTS: [&str; 9] = ["bin", "lib", "lib64", "libexec", "include", "conf", "jmods", "release", "pkg"];

impl Policy {
    /// Lets `program` start: it and its loader may be executed, and its shared libraries read.
    pub fn grant_program(&mut self, program: &Path) -> Result<(), Error> {
        let real = program.canonicalize().map_err(|error| Error::program(program, error))?;
        if !real.is_file() {
            return Err(Error::program(program, "it is not a file"));
        }
        let dependencies = elf::dependencies(&real);
        if let Some(loader) = dependencies.loader {
            self.read.push(elf::LOADER_CACHE.into());
            self.execute.push(loader);
        }
        self.read.extend(dependencies.libraries);
        if let Some(version) = real.ancestors().nth(2).filter(|folder| folder.join(FRAMEWORK_PARTS[0]).is_dir()) {
            self.execute.extend(FRAMEWORK_PARTS.map(|part| version.join(part)));
        }
        self.execute.push(real);
        Ok(())
    }

    /// Lets the shared libraries in `folder` be loaded, and grants nothing else that is in it.
    pub fn grant_libraries_in(&mut self, folder: &Path) {
        let is_named_so = |path: &PathBuf| path.file_name().is_some_and(|name| name.to_string_lossy().contains(".so"));
        let named = entries(folder).into_iter().filter(is_named_so);
        // A library has several names, as links.
        let real: BTreeSet<_> = named.filter_map(|path| path.canonicalize().ok()).collect();
        self.read.extend(real.into_iter().filter(|path| elf::is_shared_object(path)));
    }

    /// Grants what an interpreter with native modules needs of the host. That is neither `/proc` nor `/dev/shm`.
    pub fn grant_runtime(&mut self) {
        self.read.extend(existing(RUNTIME));
        if cfg!(target_os = "macos") {
            self.read.extend(existing(MACOS_RUNTIME));
        }
        // Debian's Python links its `sitecustomize` to /etc/python3.N.
        for path in entries(Path::new("/etc")) {
            if name_starts_with(&path, "python3") {
                self.read.push(path);
            }
        }
        self.write.push("/dev/null".into());
    }

    /// Lets the system's own programs be read and executed.
    pub fn grant_system_programs(&mut self) {
        self.execute.extend(existing(SYSTEM_PROGRAMS));
        // Distributions keep a JDK's settings in /etc. Those for remote management may hold a password.
        for folder in entries(Path::new("/etc")).into_iter().filter(|path| name_starts_with(path, "java")) {
            self.read.extend(entries(&folder).into_iter().filter(|path| !path.ends_with("management")));
        }
    }

    /// Finds the compiler or runtime `name` on `path_var`, grants it with its installation, and returns the path to run.
    pub fn grant_compiler(&mut self, name: &str, path_var: &OsStr) -> Result<PathBuf, Error> {
        let tool = self.grant_tool(name, path_var)?;
        let real = tool.canonicalize().map_err(|error| Error::program(&tool, error))?;
        let bin = real.parent().filter(|folder| folder.ends_with("bin"));
        let Some(root) = bin.and_then(Path::parent) else { return Ok(tool) };
        let is_home_or_above = env::home_dir().is_some_and(|home| home.starts_with(root));
        if !is_home_or_above && !SYSTEM_PREFIXES.iter().any(|prefix| root == Path::new(prefix)) {
            let is_software = |part: &PathBuf| {
                let name = part.file_name().unwrap_or_default().to_string_lossy();
                !part.is_symlink() && (COMPILER_PARTS.contains(&&*name) || name.contains("-linux-"))
            };
            self.execute.extend(entries(root).into_iter().filter(is_software));
        }
        Ok(tool)
    }

    /// Finds the tool `name` on `path_var`, grants it and its interpreter, and returns the path to run.
    ///
    /// A tool in a self-contained installation gets all of that. Any other gets its own file and no neighbour.
    pub fn grant_tool(&mut self, name: &str, path_var: &OsStr) -> Result<PathBuf, Error> {
        let tool = program::find(Path::new(name), path_var)?;
        self.grant_tool_at(&tool, path_var)?;
        Ok(tool)
    }

    /// As [`Self::grant_tool`], for a tool that has been found already.
    pub(crate) fn grant_tool_at(&mut self, tool: &Path, path_var: &OsStr) -> Result<(), Error> {
        let mut current = tool.to_owned();
        for _ in 0..program::MAX_SCRIPT_DEPTH {
            self.grant_program(&current)?;
            // A virtual environment's `python` is a link into its base, so both ends of a link are looked at.
            self.grant_installations_of(&current);
            if let Ok(real) = current.canonicalize() {
                self.grant_installations_of(&real);
            }
            let Some(interpreter) = program::interpreter(&current, path_var)? else { return Ok(()) };
            current = interpreter.path;
        }
        Err(program::too_many_scripts(tool))
    }

    /// For a program in `ROOT/bin`, grants the Python installation at `ROOT` and the one that it was made from.
    fn grant_installations_of(&mut self, program: &Path) {
        let bin = program.parent().filter(|folder| folder.ends_with("bin"));
        let Some(root) = bin.and_then(Path::parent) else { return };
        self.grant_installation(root);
        if let Some(base) = base_of_virtual_environment(root) {
            self.grant_installation(&base);
        }
    }

    /// Only the parts that hold software: a virtual environment may have been made in a folder of other things.
    fn grant_installation(&mut self, root: &Path) {
        let has_standard_library = entries(&root.join("lib")).iter().any(|folder| folder.join("os.py").is_file());
        let is_virtual_environment = root.join("pyvenv.cfg").is_file();
        if has_standard_library || is_virtual_environment {
            // A part that is a link could lead anywhere.
            let parts = ["bin", "lib", "lib64", "pyvenv.cfg"].map(|part| root.join(part));
            self.execute.extend(parts.into_iter().filter(|part| !part.is_symlink()));
        }
    }
}

/// The installation that the virtual environment at `root` was made from. Its settings name that one's `bin` as `home`.
fn base_of_virtual_environment(root: &Path) -> Option<PathBuf> {
    let file = root.join("pyvenv.cfg");
    // Reading a FIFO would never end.
    if !file.is_file() {
        return None;
    }
    for line in fs::read_to_string(file).ok()?.lines() {
        if let Some((key, value)) = line.split_once('=')
            && key.trim() == "home"
        {
            return Path::new(value.trim()).parent().map(Path::to_owned);
        }
    }
    None
}

/// What is in `folder`, which is nothing if it cannot be listed.
pub fn entries(folder: &Path) -> Vec<PathBuf> {
    let Ok(listing) = fs::read_dir(folder) else { return Vec::new() };
    listing.flatten().map(|entry| entry.path()).collect()
}

fn name_starts_with(path: &Path, start: &str) -> bool {
    path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(start))
}

fn existing(paths: &[&str]) -> impl Iterator<Item = PathBuf> {
    paths.iter().map(PathBuf::from).filter(|path| path.exists())
}
