//! The versions of toolchains that a project asks for and the machine's `PATH` does not give.

use devgate_lang::LANGUAGES;
use devgate_lang::project::Folder;
use devgate_lang::project::call::matches_word;
use devgate_lang::project::folder::{entries, scalar};
use devgate_lang::project::toolchain::{Toolchain, Version};

use crate::found::Findings;

#[derive(Clone)]
pub struct Pin {
    pub toolchain: &'static Toolchain,
    pub wanted: Version,
    /// `None` if the toolchain is not on `PATH`, or its version cannot be read.
    pub installed: Option<Version>,
    pub source: String,
}

pub(crate) fn read(root: &Folder, findings: &Findings) -> Vec<Pin> {
    let is_used = |name| {
        findings.checks.is_empty() || findings.checks.iter().any(|it| it.languages.contains(name))
    };
    let toolchains =
        LANGUAGES.iter().filter(|it| is_used(it.name)).map(|it| &it.ecosystem.toolchain);
    let pins = toolchains.filter(|toolchain| toolchain.significant > 0).filter_map(|toolchain| {
        let of_ci = findings.toolchains.iter().filter(|it| it.0.program == toolchain.program);
        let mut wishes: Vec<_> =
            of_ci.map(|(_, version, file)| (version.clone(), file.clone())).collect();
        wishes.extend(in_files(root, toolchain));
        // A range such as `>=18` or `lts/*` pins nothing.
        wishes.retain(|(version, _)| !version.contains(['>', '<', '^', '/', '$']));
        let wishes: Vec<_> =
            wishes.into_iter().filter_map(|(it, file)| Some((Version::find(&it)?, file))).collect();
        let (first, source) = wishes.first()?.clone();
        let installed = root.machine().version(toolchain);
        let fits =
            |own: &Version| wishes.iter().any(|(it, _)| it.agrees_with(own, toolchain.significant));
        let is_met = installed.as_ref().is_some_and(fits);
        (!is_met).then_some(Pin { toolchain, wanted: first, installed, source })
    });
    pins.collect()
}

fn in_files(root: &Folder, toolchain: &Toolchain) -> Option<(String, String)> {
    let own = root.first_of(toolchain.pin_files).and_then(|file| {
        let text = root.text(file);
        Some((text.lines().find(|line| !line.starts_with('#'))?.trim().to_owned(), file))
    });
    let of_mise = || {
        let file = root.first_of(&["mise.toml", ".mise.toml"])?;
        let settings = root.toml(file);
        let (_, version) =
            entries(&settings["tools"]).find(|it| matches_word(toolchain.names, it.0))?;
        Some((scalar(version).or_else(|| scalar(&version["version"]))?, file))
    };
    let of_asdf = || {
        let text = root.text(".tool-versions");
        let mut lines = text.lines().filter_map(|line| line.split_once(' '));
        let (_, version) = lines.find(|(name, _)| matches_word(toolchain.names, name))?;
        Some((version.trim().to_owned(), ".tool-versions"))
    };
    own.or_else(of_mise).or_else(of_asdf).map(|(version, file)| (version, file.to_owned()))
}
