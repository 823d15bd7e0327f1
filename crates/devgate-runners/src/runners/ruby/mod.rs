//! Ruby, which loads `devgate_preload.rb` through `RUBYOPT`. That loads each runner's
//! `NAME_adapter.rb`, which waits for the runner's classes to be defined.

use std::io;
use std::path::Path;

use super::{Embedded, Runner};
use crate::environment::{Project, Variables};
use crate::records::Request;

pub struct Ruby;

impl Runner for Ruby {
    fn isolate(&self, _: &Project, variables: &mut Variables) {
        // Spring would run the tests in a server that holds the code of another commit.
        variables.set("DISABLE_SPRING", "1");
    }

    fn dependency_folders(&self) -> &'static [&'static str] {
        &["vendor", ".bundle"]
    }

    fn files(&self) -> &'static [Embedded] {
        &[("devgate-ruby/devgate_preload.rb", include_str!("devgate_preload.rb"))]
    }

    fn carry(&self, folder: &Path, variables: &mut Variables) {
        // A command that sets `RUBYLIB` must not break this, but `RUBYOPT` cannot hold a space.
        let (library, name) = (folder.join("devgate-ruby"), "devgate_preload");
        let path = library.join(name).to_string_lossy().into_owned();
        if path.contains(char::is_whitespace) {
            variables.prepend_paths("RUBYLIB", vec![library]);
            variables.prepend_options("RUBYOPT", &format!("-r{name}"));
        } else {
            variables.prepend_options("RUBYOPT", &format!("-r{path}"));
        }
    }

    /// Writes the request in a form that needs no JSON parser.
    fn configure(&self, request: &Request, _: &mut String, _: &mut Variables) -> io::Result<()> {
        let flags = [
            ("keep-going", request.keep_going),
            ("lists-only", request.lists_only),
            ("narrows", request.files.is_some()),
        ];
        let flags = flags.map(|(name, is_set)| if is_set { name } else { "" }).join(" ");
        let fields = [&[flags], request.files.as_deref().unwrap_or_default()].concat();
        fs_err::write(request.folder.join("devgate-ruby/request"), fields.join("\0"))
    }

    /// Not Ruby's scripts, since `ruby -S` would read a shim as one.
    fn programs(&self) -> &'static [&'static str] {
        &["ruby"]
    }
}
