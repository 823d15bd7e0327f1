use devgate_guard::Removals;

use crate::edit;

const PYTHON: &str = "def trim(text):\n    return text.strip()\n";
const SCRIPT: &str = "export function trim(text) {\n  return text.trim()\n}\n";
const METHOD: &str = "    def trim(self):\n        pass\n";

/// The line of `source` that is said to use what `file` lost, where `definition` stood after `rest`.
fn line_of_use(
    file: &str,
    rest: &str,
    definition: &str,
    path: &str,
    source: &str,
) -> Option<usize> {
    let removals = Removals::of(&[edit(file, format!("{rest}{definition}"), rest)]);
    removals.used_in(path, source).first().and_then(|finding| finding.line)
}

#[test]
fn another_file_uses_a_removed_function_only_through_its_module() {
    for (path, source, line) in [
        ("app.py", "from .util import (\n  pad,\n  trim,\n)\n", Some(3)),
        ("app.py", "import util\n\ndef f(x):\n    return util.trim(x)\n", Some(4)),
        ("app.py", "import util\nfrom other import trim\ntrim(1)\n", None),
        ("app.py", "import util\n# util.trim(x)\ny = 'trim'\nx.trim()\n", None),
        ("app.py", "import util\ndef f(trim):\n    return trim(1)\n", None),
        ("test_app.py", "from util import trim\n", None),
        ("app.js", "import { trim } from './util.js'\n", Some(1)),
        ("app.ts", "import * as util from './util'\nutil.trim('')\n", Some(2)),
        ("app.cjs", "const { trim } = require('./util')\ntrim('')\n", Some(2)),
        ("app.js", "import { pad } from './util.js'\npad(' a'.trim())\n", None),
    ] {
        let (file, definition) =
            if path.ends_with(".py") { ("util.py", PYTHON) } else { ("util.js", SCRIPT) };
        assert_eq!(line_of_use(file, "", definition, path, source), line, "{source}");
    }
}

#[test]
fn its_own_file_uses_a_removed_name_unless_it_may_come_from_elsewhere() {
    for (rest, definition, line) in [
        ("def f(x):\n    return trim(x)\n", PYTHON, Some(2)),
        ("def f(x):\n    return x.trim()\n", PYTHON, None),
        ("class A:\n    def f(self):\n        self.trim()\n", METHOD, Some(3)),
        ("class A(B):\n    def f(self):\n        self.trim()\n", METHOD, None),
    ] {
        assert_eq!(line_of_use("util.py", rest, definition, "util.py", rest), line, "{rest}");
    }
}

#[test]
fn a_name_that_is_now_imported_is_not_removed() {
    let change = edit("util.py", PYTHON, "from textwrap import dedent as trim\n");
    assert!(Removals::of(&[change]).names().is_empty());
}
