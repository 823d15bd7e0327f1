//! Enforces a policy with macOS's Seatbelt.

use std::ffi::{OsStr, OsString};
use std::process::Command;

use super::Policy;

const BASE: &str = r#"(version 1)
(allow default)
(deny file-write*)
(allow file-write* (regex #"^/dev/(fd/[0-9]+|ttys[0-9]+|dtracehelper)$"))
(allow file-write* (regex #"^/private/var/folders/[^/]+/[^/]+/(C/|T/xcrun_db)"))
"#;

/// Seatbelt can say all that a policy holds, so there is nothing to choose.
#[cfg(not(target_os = "linux"))]
#[derive(Default, serde::Serialize, serde::Deserialize)]
pub(crate) struct Means;

#[cfg(not(target_os = "linux"))]
impl Means {
    pub(super) fn choose(
        _: &crate::Launcher,
        _: &[std::path::PathBuf],
        _: &mut super::Provisions,
    ) -> std::io::Result<Self> {
        Ok(Self)
    }
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn can_block_ports() -> bool {
    true
}

#[cfg(not(target_os = "linux"))]
impl Policy {
    pub async fn enter(&self) -> std::io::Result<impl Sized> {
        Ok(())
    }

    pub fn confine<T>(
        &self,
        program: &OsStr,
        spawn: impl FnOnce(Command) -> T,
    ) -> Result<T, crate::Error> {
        Ok(spawn(command(self, program)))
    }
}

/// Paths are passed as parameters, so that none is ever read as part of the profile.
fn command(policy: &Policy, program: &OsStr) -> Command {
    let mut command = Command::new("/usr/bin/sandbox-exec");
    let mut count = 0;
    let mut below = |path: &OsStr| {
        count += 1;
        let mut definition = OsString::from(format!("P{count}="));
        definition.push(path);
        command.arg("-D").arg(definition);
        format!("(subpath (param \"P{count}\"))")
    };
    let mut profile = BASE.to_owned();
    for grant in &policy.grants {
        let mut filter = below(&grant.root);
        for path in &grant.except {
            filter += &format!(" (require-not {})", below(path));
        }
        profile += &format!("(allow file-write* (require-all {filter}))\n");
    }
    for path in &policy.unreadable {
        profile += &format!("(deny file-read-data {})\n", below(path));
    }
    if policy.is_isolated {
        profile += "(deny network-outbound (remote ip \"*:*\"))\n";
        profile += "(allow network-outbound (remote ip \"localhost:*\"))\n";
    }
    for port in &policy.blocked_ports {
        profile += &format!("(deny network-outbound (remote tcp \"*:{port}\"))\n");
    }
    // Through `env`, so that a missing program reads 127.
    command.arg("-p").arg(profile).arg("/usr/bin/env").arg(program);
    command
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sandbox::Grant;

    #[test]
    fn paths_stay_out_of_the_profile() {
        let grants = vec![Grant::new("/tmp".into(), &["/tmp/a \"b\"".into(), "/else".into()])];
        let policy = Policy { grants, unreadable: vec!["/key".into()], ..Policy::default() };
        let command = command(&policy, "ls".as_ref());
        let args: Vec<_> = command.get_args().map(|arg| arg.to_str().unwrap()).collect();
        assert_eq!(args[..7], ["-D", "P1=/tmp", "-D", "P2=/tmp/a \"b\"", "-D", "P3=/key", "-p"]);
        assert_eq!(
            args[7].strip_prefix(BASE).unwrap(),
            "(allow file-write* (require-all (subpath (param \"P1\")) \
             (require-not (subpath (param \"P2\")))))\n\
             (deny file-read-data (subpath (param \"P3\")))\n"
        );
    }
}
