//! What differs between two commits.

/// One side of a changed file, as git stores it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Version {
    /// Relative to the repository root, with `/`.
    pub path: String,
    pub kind: FileKind,
    /// A symbolic link's target; empty for a submodule.
    pub bytes: Vec<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    Regular,
    Executable,
    Symlink,
    Submodule,
}

/// An added file has no `old`, a deleted one no `new`, and a renamed one two paths.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileChange {
    pub old: Option<Version>,
    pub new: Option<Version>,
}

impl FileChange {
    /// The new path, or the old one of a deleted file.
    pub fn path(&self) -> &str {
        self.new.as_ref().or(self.old.as_ref()).map_or("", |version| &version.path)
    }
}

/// One of the two commits between which a change lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Side {
    Base,
    Head,
}

impl Side {
    pub fn version(self, change: &FileChange) -> Option<&Version> {
        match self {
            Self::Base => change.old.as_ref(),
            Self::Head => change.new.as_ref(),
        }
    }

    pub fn other(self) -> Self {
        match self {
            Self::Base => Self::Head,
            Self::Head => Self::Base,
        }
    }
}
