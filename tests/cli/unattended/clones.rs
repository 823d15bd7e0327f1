//! Each kind of clone goes through `implement` and `check`, with an agent that uses git.

use devgate_testkit::tools::tool;

use crate::world::script::fixes_and;
use crate::world::{BRANCH, Ran, SOURCE, TASK, TESTS, World};

/// What agents ask of git, with the answers that the user would get.
const USES_GIT: &str = r#"git status --porcelain > "$TMPDIR/status"
    git diff | grep -q '^+import re'
    git diff origin/main --name-only | grep -qx slug.py
    git log -p > "$TMPDIR/log"
    git blame slug.py | grep -q 'Dev.*def slugify'
    git symbolic-ref -q HEAD > /dev/null
    git remote get-url origin > /dev/null
    if git push -q origin HEAD:refs/heads/stray 2> /dev/null; then exit 1; fi"#;

struct Layout {
    /// Runs beside `remote.git`, whose address is in `$url`, and leaves the checkout in `work`.
    made_by: &'static str,
    init_flags: &'static str,
    /// Must succeed for the agent.
    in_tree: &'static str,
    /// Must succeed in the checkout afterwards, with the run's commit in `$head`.
    afterwards: &'static str,
}

const PLAIN: Layout = Layout {
    made_by: "git clone -q $url work",
    init_flags: "",
    in_tree: "git stash -q; git stash pop -q",
    afterwards: "",
};

impl Layout {
    fn works(self) {
        self.works_in(World::empty());
    }

    fn works_with_tools(self) {
        let world = World::empty();
        let node = world.sh(&format!("PATH='{}' command -v node", std::env::var("PATH").unwrap()));
        let folders =
            [tool("git/node_modules/.bin"), tool("git/py/bin")].map(|it| it.display().to_string());
        let path = format!(
            "{}:{}:{}",
            world.sh("echo $PATH"),
            folders.join(":"),
            node.trim_end_matches("/node")
        );
        self.works_in(world.env("PATH", path));
    }

    fn works_in(self, world: World) {
        world.sh(&format!(
            "rm -rf .git; git init -q {0}; git init -q --bare {0} ../remote.git
            git -C ../remote.git config uploadpack.allowFilter true
            git remote add origin ../remote.git",
            self.init_flags
        ));
        world
            .write("slug.py", SOURCE.replace(".lower()", ""))
            .write("data/words", "a")
            .commit("start");
        world.write("slug.py", SOURCE).write("test_slug.py", TESTS).publish("lower the case");
        world.sh(&format!("cd ..; url=file://$PWD/remote.git\n{}", self.made_by));
        world.agent("implement", fixes_and(&[USES_GIT, self.in_tree]));
        let devgate = |arguments: &[&str]| {
            Ran::by(world.devgate_command(arguments).arg("--json").current_dir(world.path("work")))
        };
        let run = devgate(&["implement", TASK]).ends("ready");
        assert!(!run.output().contains("hooks were skipped"), "{}", run.output());
        assert_eq!(world.calls().len(), 6, "{:?}", world.calls());
        assert!(world.read("../tmp/status").ends_with(" M slug.py\n M test_slug.py\n"));
        let pushed = world.git(&format!("-C ../remote.git diff --name-only main {BRANCH}"));
        assert_eq!(pushed, "slug.py\ntest_slug.py");
        world.sh(&format!("cd ../work; head={}\n{}", run.text("/head"), self.afterwards));
        devgate(&["check", "--head", BRANCH, "--require-proof"]).ends("pass");
    }
}

macro_rules! clones {
    ($($(#[$attribute:meta])* $name:ident: $how:ident { $($field:ident: $value:expr,)* })*) => {$(
        #[test]
        $(#[$attribute])*
        fn $name() {
            Layout { $($field: $value,)* ..PLAIN }.$how();
        }
    )*};
}

clones! {
    without_old_blobs: works {
        made_by: "git clone -q --filter=blob:none $url work",
        in_tree: r#"grep -q '^-.*text.split' "$TMPDIR/log""#,
    }
    without_old_trees: works {
        made_by: "git clone -q --filter=tree:0 $url work",
    }
    sparse_and_partial: works {
        made_by: "git clone -q --sparse --filter=blob:none $url work
            git -C work sparse-checkout reapply --sparse-index",
        in_tree: "test -f data/words",
        afterwards: "test ! -e data",
    }
    shallow_with_one_branch: works {
        made_by: "git clone -q --depth 1 --single-branch $url work",
    }
    a_worktree_inside_a_bare_clone: works {
        made_by: "git clone -q --bare $url bare; git -C bare worktree add -q main; ln -s bare/main work",
    }
    a_worktree_with_settings_of_its_own: works {
        made_by: "git clone -q $url first; cd first; git switch -q --detach
            git config extensions.worktreeConfig true; git worktree add -q ../work main
            git -C ../work config --worktree user.email own@example.invalid",
        in_tree: "test $(git config user.email) = own@example.invalid",
    }
    a_git_directory_kept_elsewhere: works {
        made_by: "git clone -q --separate-git-dir store $url work",
    }
    objects_borrowed_from_another_clone: works {
        made_by: "git clone -q --shared remote.git work
            echo ../../../remote.git/objects > work/.git/objects/info/alternates",
    }
    sha_256: works {
        init_flags: "--object-format=sha256",
    }
    an_identity_by_folder_and_a_hook_that_signs_off: works {
        made_by: r#"git clone -q $url work; git config -f job user.email job@example.invalid
            git config --global "includeIf.gitdir:$PWD/work/.path" "$PWD/job"
            printf '#!/bin/sh\n%s\n' 'printf "\n\nSigned-off-by: Dev <%s>\n" $(git config user.email) >> "$1"' \
                > work/.git/hooks/prepare-commit-msg; chmod +x work/.git/hooks/prepare-commit-msg"#,
        in_tree: "git var GIT_AUTHOR_IDENT | grep -q job@",
        afterwards: "test $(git log -1 --format='%ae %ce %B' $head | grep -o job@ | wc -l) = 3",
    }
    a_filter_and_attributes_of_the_clone_alone: works {
        made_by: "git clone -q $url work; cd work; echo 'data/* filter=case' > .git/info/attributes
            git config filter.case.smudge 'tr a-z A-Z'; git config filter.case.clean 'tr A-Z a-z'
            git config filter.case.required true; git config alias.last 'log -1'",
        in_tree: "grep -q A data/words; touch data/words; git diff --quiet data; git last > /dev/null",
    }
    line_ends_older_than_their_attribute: works {
        made_by: r"git clone -q $url work; cd work; printf 'a\r\nb\r\n' > old.txt; git add .
            echo '*.txt text eol=lf' > .gitattributes; git add .gitattributes
            git commit -qm 'line ends'; git push -q",
        in_tree: "git checkout -q HEAD -- old.txt; touch old.txt",
    }
    an_install_script_that_adds_a_hook: works {
        made_by: r#"git clone -q $url work; cd work; printf '#!/bin/sh\n' > hook
            echo "setup = 'cp hook .git/hooks/pre-commit && git describe --always origin/HEAD'" > devgate.toml
            git add .; git commit -qm setup; git push -q"#,
    }
    #[ignore = "needs git-crypt"]
    git_crypt: works {
        made_by: "git clone -q $url work; cd work; git-crypt init 2> /dev/null
            echo '*.key filter=git-crypt diff=git-crypt' > .gitattributes; echo a line of text that nobody else may read > a.key
            git add .; git commit -qm key; git push -q",
        in_tree: r#"grep -q nobody a.key; grep -q nobody "$TMPDIR/log"; touch a.key; git diff --quiet a.key"#,
    }
    #[ignore = "needs git-lfs"]
    large_files: works {
        made_by: "git clone -q $url work; cd work; git lfs install --local; git lfs track '*.bin'
            echo plain > a.bin; git add .; git commit -qm large; git push -q",
        in_tree: "rm a.bin; git checkout -q a.bin; grep -qx plain a.bin",
    }
    #[ignore = "needs husky and lint-staged"]
    husky_and_lint_staged: works_with_tools {
        made_by: r##"git clone -q $url work; cd work; husky; echo 'lint-staged' > .husky/pre-commit
            echo '{"*.py": "sh stamp.sh"}' > .lintstagedrc.json; echo "setup = 'husky'" > devgate.toml
            echo 'for file; do echo "# seen" >> "$file"; done' > stamp.sh
            git add .; git commit -qnm hooks; git push -q"##,
        afterwards: "git show $head:slug.py | grep -qx '# seen'",
    }
    #[ignore = "needs lefthook"]
    lefthook: works_with_tools {
        made_by: r##"git clone -q $url work; cd work
            echo 'pre-commit: {jobs: [{run: "sh stamp.sh {staged_files}", stage_fixed: true}]}' > lefthook.yml
            echo 'for file; do echo "# seen" >> "$file"; done' > stamp.sh
            git add .; git commit -qm hooks; git push -q; lefthook install"##,
        afterwards: "git show $head:slug.py | grep -qx '# seen'",
    }
    #[ignore = "needs pre-commit"]
    pre_commit: works_with_tools {
        made_by: r##"git clone -q $url work; cd work
            echo 'repos: [{repo: local, hooks: [{id: a, name: a, entry: sh stamp.sh, language: system}]}]' \
                > .pre-commit-config.yaml
            echo 'for file; do grep -q seen "$file" || echo "# seen" >> "$file"; done' > stamp.sh
            git add .; git commit -qm hooks; git push -q; pre-commit install -t pre-commit -t pre-push"##,
        afterwards: "git show $head:slug.py | grep -qx '# seen'",
    }
}
