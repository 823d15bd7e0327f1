//! A language's compiler or interpreter, and its versions.

use std::fmt;

use regex::regex;

use super::call::matches_word;
use crate::LANGUAGES;

pub struct Toolchain {
    pub program: &'static str,
    /// What CI and version managers call it, as a pattern. The first name is mise's.
    pub names: &'static str,
    /// The files that pin its version.
    pub pin_files: &'static [&'static str],
    /// How many numbers of a version tell one release line from another.
    pub significant: usize,
    /// Files that state the installed version, from the folder above the program's own, each with
    /// the text that the version follows.
    pub version_files: &'static [(&'static str, &'static str)],
    /// Where its own version managers keep one folder for each version, from the home folder, each
    /// with the command that installs another.
    pub managers: &'static [(&'static str, &'static str)],
}

impl Toolchain {
    /// One whose version is neither read nor chosen.
    pub const fn unversioned(program: &'static str, names: &'static str) -> Self {
        Self { program, names, pin_files: &[], significant: 0, version_files: &[], managers: &[] }
    }

    /// The toolchain that a matrix key, an action's input or an image is about.
    pub fn named(name: &str) -> Option<&'static Self> {
        let name = name.to_lowercase();
        let toolchains = LANGUAGES.iter().map(|language| &language.ecosystem.toolchain);
        toolchains
            .into_iter()
            .find(|it| name.split(['-', '_', '.']).any(|word| matches_word(it.names, word)))
    }

    pub fn name(&self) -> &'static str {
        self.names.split('|').next().unwrap_or(self.program)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub Vec<u32>);

impl Version {
    /// The first version in a text such as `v20.1.0`, `3.12.x` or `temurin-17`.
    pub fn find(text: &str) -> Option<Self> {
        let numbers = regex!(r"[0-9]+(\.[0-9]+)*").find(text)?.as_str().split('.');
        numbers.map(|number| number.parse().ok()).collect::<Option<_>>().map(Self)
    }

    /// Whether both are of one release line, as far as both say.
    pub fn agrees_with(&self, other: &Self, significant: usize) -> bool {
        self.0.iter().zip(&other.0).take(significant).all(|(own, other)| own == other)
    }

    /// How far apart their first two numbers are.
    pub fn distance(&self, other: &Self) -> u64 {
        let gaps = self.0.iter().zip(&other.0).map(|(own, other)| u64::from(own.abs_diff(*other)));
        gaps.zip([100, 1]).map(|(gap, weight)| gap * weight).sum()
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.iter().map(u32::to_string).collect::<Vec<_>>().join("."))
    }
}
