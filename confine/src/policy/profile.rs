//! The command line's ready-made policies, `sealed` and `tools`.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::error::Error;
use crate::policy::grants::entries;
use crate::policy::{Policy, Processes, program};

const SYSTEM_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

struct Toolchain {
    /// Its usual folder in the home.
    folder: &'static str,
    /// The variable that moves it.
    variable: &'static str,
}

const TOOLCHAINS: [Toolchain; 4] = [
    Toolchain { folder: ".cargo", variable: "CARGO_HOME" },
    Toolchain { folder: ".rustup", variable: "RUSTUP_HOME" },
    Toolchain { folder: ".nvm", variable: "NVM_DIR" },
    Toolchain { folder: ".pyenv", variable: "PYENV_ROOT" },
];

/// Where Cargo, npm, pip and Git keep tokens and passwords within a toolchain or one of its versions.
#[rustfmt::skip]
const CREDENTIALS: [&str; 10] = [
    "credentials", "credentials.toml", ".npmrc", "npmrc", "etc/npmrc", "pip.conf", ".pypirc", ".netrc",
    ".git-credentials", ".git/config",
];

/// What a command may reach besides the paths that are named for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Profile {
    /// The program, its loader and its libraries. It can start no other process.
    Sealed,
    /// Also the system's programs and your toolchains, read-only and without their credentials. It can start processes.
    Tools,
}

impl Profile {
    /// Widens `policy` to this profile, and returns the program and arguments that start `command` under it.
    pub(crate) fn apply(self, policy: &mut Policy, command: &[OsString]) -> Result<Vec<OsString>, Error> {
        let path_var = env::var_os("PATH").unwrap_or_else(|| SYSTEM_PATH.into());
        let mut argv = command.to_vec();
        argv[0] = program::find(Path::new(&command[0]), &path_var)?.into();
        let folders = match self {
            Self::Sealed => apply_sealed(policy, &mut argv, &path_var)?,
            Self::Tools => apply_tools(policy, Path::new(&argv[0]), &path_var)?,
        };
        let mut new_path: Vec<&str> = folders.iter().filter_map(|folder| folder.to_str()).collect();
        new_path.push(SYSTEM_PATH);
        default_variable(policy, "PATH", new_path.join(":"));
        default_variable(policy, "LANG", "C.UTF-8");
        policy.write.push("/dev/null".into());
        Ok(argv)
    }
}

/// Grants the program. For a script, also grants its interpreter and puts that at the start of `argv`.
///
/// Returns the folders that go first on PATH.
fn apply_sealed(policy: &mut Policy, argv: &mut Vec<OsString>, path_var: &OsStr) -> Result<Vec<PathBuf>, Error> {
    // Programs built on OpenSSL, such as Node, give up at a settings file that they can see and not read.
    default_variable(policy, "OPENSSL_CONF", "/dev/null");
    let mut current = PathBuf::from(&argv[0]);
    let mut folders = Vec::new();
    for _ in 0..program::MAX_SCRIPT_DEPTH {
        policy.grant_program(&current)?;
        let Some(interpreter) = program::interpreter(&current, path_var)? else { return Ok(folders) };
        current = interpreter.path;
        // `env` would have to search PATH and execute again, and can do neither. So it is left out.
        if interpreter.through_env {
            current = current.canonicalize().map_err(|error| Error::program(&current, error))?;
            folders.extend(current.parent().map(Path::to_owned));
        }
        let mut longer_argv = vec![OsString::from(&current)];
        longer_argv.extend(interpreter.arguments);
        longer_argv.append(argv);
        *argv = longer_argv;
    }
    Err(program::too_many_scripts(&current))
}

/// Grants the system's programs and the toolchains. Returns the folders of the caller's PATH that can be used.
fn apply_tools(policy: &mut Policy, program: &Path, path_var: &OsStr) -> Result<Vec<PathBuf>, Error> {
    policy.processes = Processes::SupervisedTree;
    // A build runs what it has just written.
    policy.execute.extend(policy.read.iter().chain(&policy.write).cloned());
    if let Some(scratch) = policy.write.iter().find(|path| path.is_dir()).cloned() {
        default_variable(policy, "TMPDIR", scratch);
    }
    policy.grant_runtime();
    policy.grant_system_programs();
    policy.grant_tool_at(program, path_var)?;
    grant_toolchains(policy);
    // Git gives up at a settings file that it can see and not read.
    default_variable(policy, "GIT_CONFIG_GLOBAL", "/dev/null");
    default_variable(policy, "GIT_CONFIG_NOSYSTEM", "1");

    let executable: Vec<_> = policy.execute.iter().filter_map(|path| path.canonicalize().ok()).collect();
    Ok(env::split_paths(path_var).filter(|folder| has_something_to_run(folder, &executable)).collect())
}

/// Whether `folder` lies within one of the real paths `executable`, or has one of them as an entry.
fn has_something_to_run(folder: &Path, executable: &[PathBuf]) -> bool {
    let Ok(folder) = folder.canonicalize() else { return false };
    executable.iter().any(|grant| folder.starts_with(grant) || grant.parent() == Some(&folder))
}

fn grant_toolchains(policy: &mut Policy) {
    let home = env::home_dir().and_then(|home| home.canonicalize().ok());
    for toolchain in TOOLCHAINS {
        let moved = env::var_os(toolchain.variable).map(PathBuf::from);
        let usual = home.as_ref().map(|home| home.join(toolchain.folder));
        for place in [moved, usual].into_iter().flatten() {
            let Ok(root) = place.canonicalize() else { continue };
            // A variable that points at the home, or above it, names more than a toolchain.
            if home.as_ref().is_some_and(|home| home.starts_with(&root)) {
                continue;
            }
            default_variable(policy, toolchain.variable, &root);
            policy.hide.extend(credential_files(&root));
            policy.list.push(root.clone());
            policy.execute.push(root);
        }
    }
    for variable in ["HOME", "RUSTUP_TOOLCHAIN", "PYENV_VERSION"] {
        if let Some(value) = env::var_os(variable) {
            default_variable(policy, variable, value);
        }
    }
}

/// The files in the toolchain at `root` that may hold a token or a password.
fn credential_files(root: &Path) -> Vec<PathBuf> {
    let mut folders = vec![root.to_owned()];
    folders.extend(entries(&root.join("versions")));
    folders.extend(entries(&root.join("versions/node")));
    let mut files = Vec::new();
    for folder in folders {
        files.extend(CREDENTIALS.map(|name| folder.join(name)));
    }
    // Cargo cannot run without its settings, so they are hidden only if they hold a token.
    for name in ["config", "config.toml"] {
        let settings = root.join(name);
        if fs::read_to_string(&settings).is_ok_and(|text| sets_a_token(&text)) {
            files.push(settings);
        }
    }
    files.retain(|file| file.exists());
    files
}

/// Whether any `=` in the text follows a key that ends in `token`.
fn sets_a_token(text: &str) -> bool {
    text.match_indices('=').any(|(position, _)| text[..position].trim_end().ends_with("token"))
}

/// Sets a variable, unless it has been given already.
fn default_variable(policy: &mut Policy, name: &str, value: impl AsRef<OsStr>) {
    policy.env.entry(name.to_owned()).or_insert_with(|| value.as_ref().to_string_lossy().into_owned());
}
