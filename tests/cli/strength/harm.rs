//! Mutants harm nothing, and leave nothing behind.

use rustix::process::Signal;

use super::{FEE, unittests};
use crate::world::World;
use crate::world::watch::{stop, until};

#[test]
fn a_mutant_that_loops_exits_forks_or_fills_memory_is_killed() {
    let world = World::python().with_strength("");
    let source = "import os, subprocess\ndef calm(a):\n    \
        while a == 1: pass\n    \
        a == 2 and os._exit(0)\n    \
        while a == 3: a = a if subprocess.Popen(['sleep', '987']).wait() else a\n    \
        a == 4 and bytearray(1 << 36)\n";
    let tests = unittests("from calm import calm", &["calm(0)"]);
    let ran = world.check_files(&[("calm.py", source), ("test_calm.py", &tests)], &[]).ends("pass");
    assert!(ran.survivors().iter().all(|it| !it.contains("==")), "{}", ran.output());
    assert!(ran.strength()["killed"].as_u64() >= Some(4), "{}", ran.output());
    assert_eq!(world.sh("ps -eo args | grep -c '^sleep 987$' || :"), "0");
}

#[test]
fn tests_that_need_a_secret_make_the_gate_skip() {
    let key = "Zk8pQ2vLx9Tn4Rb7Wc3Y";
    let world = World::python().env("SHOP_API_TOKEN", key);
    world.write(".gitignore", ".env\n").write(".env", format!("MAIL_PASSWORD={key}x\n"));
    let world = world.with_strength("copy = [\".env\"]");
    for need in ["os.environ['SHOP_API_TOKEN']", "open('.env').read()"] {
        let body = format!("self.assertIn('{}', {need}); fee(30)", &key[..4]);
        let tests = unittests("import os\nfrom fee import fee", &[&body]);
        let ran = world.check_files(&[("fee.py", FEE), ("test_fee.py", &tests)], &[]).ends("pass");
        assert_eq!(ran.gate("strength")["status"], "skipped", "{}", ran.output());
        assert!(ran.gate("strength")["reason"].as_str().unwrap().contains("test_fee.T.test_0"));
    }
}

#[test]
fn a_kill_leaves_no_mutant_in_any_tree() {
    let world = World::python().with_strength("");
    let hold = "'devgate' in open('fee.py').read() and time.sleep(60)";
    let tests = unittests("import time\nfrom fee import fee", &[hold]);
    world.git("switch -qc work");
    world.write("fee.py", FEE).write("test_fee.py", tests).commit("feat: charge a fee");
    let mutated = || world.sh("grep -rl --include=fee.py _devgate ../state . || :");
    let check = world.spawn(&["check"]);
    until("the mutants are in place", || !mutated().is_empty());
    stop(check, Signal::KILL);
    until("the source is back", || mutated().is_empty());
    assert_eq!(world.sh("cat $(find ../state -name fee.py)"), FEE.trim_end());
}
