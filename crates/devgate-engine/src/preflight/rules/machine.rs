//! The programs and toolchains that this machine has, found without running any of them.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use devgate_detect::pins::Pin;
use devgate_lang::project::Machine;
use devgate_lang::project::toolchain::{Toolchain, Version};

use crate::files;

/// The version managers for any toolchain: where they keep it, and how they install a version.
const MANAGERS: &[(&str, &str)] = &[
    (".local/share/mise/installs/NAME", "mise install NAME@"),
    (".asdf/installs/NAME", "asdf install NAME "),
];

pub struct ThisMachine<'a> {
    checkout: &'a Path,
    programs: RefCell<HashMap<String, Option<PathBuf>>>,
}

impl<'a> ThisMachine<'a> {
    pub fn new(checkout: &'a Path) -> Self {
        Self { checkout, programs: RefCell::default() }
    }

    fn find(&self, program: &str) -> Option<PathBuf> {
        let mut known = self.programs.borrow_mut();
        known.entry(program.to_owned()).or_insert_with(|| which::which(program).ok()).clone()
    }
}

impl Machine for ThisMachine<'_> {
    fn has(&self, program: &str) -> bool {
        self.find(program).is_some()
    }

    fn version(&self, toolchain: &Toolchain) -> Option<Version> {
        let program = self.find(toolchain.program)?.canonicalize().ok()?;
        let home = program.parent()?.parent()?;
        let in_files = toolchain.version_files.iter().find_map(|(file, before)| {
            let text = fs_err::read_to_string(home.join(file)).ok()?;
            Version::find(text.split_once(before)?.1.lines().next()?)
        });
        let in_name = |path: &Path| Version::find(path.file_name()?.to_str()?);
        let all = [in_files, in_name(&program), in_name(home)];
        all.into_iter().flatten().find(|version| version.0.len() >= toolchain.significant)
    }

    fn checkout_has(&self, path: &str) -> bool {
        self.checkout.join(path).exists()
    }
}

/// Each manager's folder for a toolchain, with the start of the command that installs a version.
fn managers(toolchain: &Toolchain) -> Vec<(PathBuf, String)> {
    let own =
        toolchain.managers.iter().map(|(folder, command)| (place_of(folder), command.to_string()));
    let general = MANAGERS.iter().flat_map(|(folder, command)| {
        let names = toolchain.names.split('|');
        names.map(|name| (place_of(&folder.replace("NAME", name)), command.replace("NAME", name)))
    });
    general.chain(own).collect()
}

/// The folder of a pinned toolchain's programs, or a line that says how to get it.
pub fn find_pinned(pin: &Pin) -> Result<PathBuf, String> {
    let (toolchain, managers) = (pin.toolchain, managers(pin.toolchain));
    let installs = managers.iter().flat_map(|(folder, _)| files::entries(folder));
    let fitting = installs.filter_map(|install| {
        let version = Version::find(install.file_name()?.to_str()?)?;
        let mut programs = ["bin", "installation/bin"].map(|it| install.join(it)).into_iter();
        let programs = programs.find(|folder| folder.join(toolchain.program).exists())?;
        let is_exact = version.agrees_with(&pin.wanted, usize::MAX);
        version
            .agrees_with(&pin.wanted, toolchain.significant)
            .then_some((is_exact, version, programs))
    });
    fitting.max().map(|(.., programs)| programs).ok_or_else(|| {
        let (_, command) = managers.iter().find(|(folder, _)| folder.is_dir()).unwrap_or(&managers[0]);
        let instead = pin.installed.as_ref().map(|it| format!(", so {it} is used")).unwrap_or_default();
        let (name, Pin { wanted, source, .. }) = (toolchain.name(), pin);
        format!("{name} {wanted} ({source}): it is not installed{instead}; `{command}{wanted}` installs it")
    })
}

/// A manager's folder is under the home folder, unless a variable such as `NVM_DIR` moves it.
fn place_of(folder: &str) -> PathBuf {
    let own = folder.trim_start_matches(".local/share/").trim_start_matches('.');
    let moved = own.split_once('/').and_then(|(manager, rest)| {
        let names = ["DATA_DIR", "DIR", "ROOT", "HOME"]
            .map(|it| format!("{}_{it}", manager.to_uppercase()));
        names.iter().find_map(std::env::var_os).map(|root| Path::new(&root).join(rest))
    });
    moved
        .filter(|it| it.is_dir())
        .unwrap_or_else(|| std::env::home_dir().unwrap_or_default().join(folder))
}
