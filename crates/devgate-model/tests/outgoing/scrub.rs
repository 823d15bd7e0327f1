use devgate_model::inert::{inert, inert_line};
use devgate_model::scrub::{Scrubber, Secret};
use devgate_model::secret::{in_file, in_variable};
use devgate_model::text::{clip, one_line};

/// Made at run time, so that no scanner takes this file for a leak.
fn random(length: usize) -> String {
    let alphabet: Vec<char> = ('a'..='z').chain('0'..='9').chain('A'..='Z').collect();
    (1..=length).map(|n| alphabet[n * 23 % alphabet.len()]).collect()
}

fn found(path: &str, text: impl AsRef<[u8]>) -> Vec<Secret> {
    Scrubber::default().find_new(path, None, text.as_ref())
}

#[test]
fn credentials_are_found_and_masked() {
    let secret = random(36);
    for line in [
        "# ghp_VALUE",
        "glpat-VALUE",
        "x(\"sk-ant-api03-VALUE\")",
        "-----BEGIN RSA PRIVATE KEY-----\nVALUE\nVALUE\n-----END RSA PRIVATE KEY-----",
        "postgres://app:VALUE@db.internal/shop",
        "const API_KEY: &str = \"VALUE\";",
        "\"clientSecret\": \"VALUE\"",
        "Authorization: Bearer VALUE",
    ] {
        let text = format!("é\n{}\nend", line.replace("VALUE", &secret));
        assert_eq!(
            found("src/a.rs", &text).iter().map(|s| s.line).collect::<Vec<_>>(),
            [2],
            "{line}"
        );
        let clean = Scrubber::default().scrub(&text).to_string();
        assert!(!clean.contains(&secret[..10]) && clean.ends_with("\nend"), "{clean}");
    }
}

#[test]
fn every_pattern_compiles() {
    let needles =
        include_str!("../../src/secret/patterns.txt").lines().filter_map(|l| l.split(" | ").nth(1));
    assert_eq!(found("a", needles.collect::<Vec<_>>().join(" ")), []);
}

#[test]
fn a_made_up_value_counts_in_an_env_file_but_not_in_its_sample() {
    for text in [
        "API_TOKEN=tok_live_1234567890abcdef",
        "export DB_PASSWORD='hunter2hunter2'",
        "API_TOKEN=made-up-token-value",
    ] {
        assert_eq!(
            (found("web/.env", text).len(), found(".env.example", text).len()),
            (1, 0),
            "{text}"
        );
    }
}

#[test]
fn ordinary_text_raises_no_alarm() {
    for line in [
        "AKIAIOSFODNN7EXAMPLE",
        "ghp_xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx",
        "token: ${{ secrets.GITHUB_TOKEN }}",
        "postgres://postgres:postgres@localhost:5432/test",
        "https://user:${PASSWORD}@example.com",
        "let private_key = Ed25519PrivateKeyInfoV2::new();",
        "cache_key = \"9f86d081884c7d659a2feaa0c55ad015\"",
        "if pem.starts_with(\"-----BEGIN PRIVATE KEY-----\") {",
        "password = \"correct-horse-battery\"",
    ] {
        assert_eq!(found("src/a.rs", line), [], "{line}");
    }
    assert_eq!(found("package-lock.json", format!("\"js-token\": \"{}\"", random(40))), []);
    assert_eq!(
        found(".env", "NODE_ENV=development\nAPI_KEY=your-key-here-12345\nAUTH=disabled"),
        []
    );
}

#[test]
fn binary_and_utf16_files_are_searched() {
    let text = format!("a\nghp_{}", random(36));
    let wide: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for blob in
        [[&[0xff, 0xfe], &wide[..]].concat(), wide, [b"\x89\0\xff", text.as_bytes()].concat()]
    {
        assert_eq!(found("a.bin", blob), [Secret { kind: "GitHub token".into(), line: 2 }]);
    }
}

#[test]
fn only_what_is_new_counts() {
    let old = format!("ghp_{}\n", random(36));
    let new = format!("{old}gho_{}\n", random(36));
    assert_eq!(Scrubber::default().find_new("a", Some(old.as_bytes()), new.as_bytes()).len(), 1);
    assert_eq!(Scrubber::default().scrub_added(&old, &new).as_str(), old + "(redacted)\n");
}

#[test]
fn known_values_are_masked_but_plain_settings_are_not() {
    let scrubber = Scrubber::knowing(in_file(
        ".env",
        b"URL=http://localhost:3000\nMODE=development\nJWT_SECRET=\"open sesame!\"",
    ));
    let clean = scrubber.scrub("development at http://localhost:3000, open sesame!");
    assert_eq!(clean.as_str(), "development at http://localhost:3000, (redacted)");
}

#[test]
fn a_variable_is_judged_by_its_name_and_its_looks() {
    let (generated, hex) = (random(24), "3f9a0c7d1e52b846".repeat(4));
    let secret = [
        ("SMTP_PASS", "hunter2"),
        ("SMTP_PASS", "swordfish"),
        ("PGPASSWORD", "correct horse battery"),
        ("DB_PW", "84736251"),
        ("MAIL_PASSWORD", "$ummer2024"),
        ("MAIL_PASSWORD", "Summer(2024)"),
        ("MAIL_PASSWORD", "inyourdreams77"),
        ("API_SECRET", "bluemoonriver"),
        ("SIGNING_KEY", "CorrectHorse"),
        ("DOOR_PIN", "48291735"),
        ("SHOP_API_TOKEN", "tok-live-abc"),
        ("SHOP_API_TOKEN", &hex[..40]),
        ("stripeSecret", "correcthorsebatterystaple"),
        ("AWS_SECRET_ACCESS_KEY", &format!("/{generated}/x")),
        ("BLUEBIRD", &generated),
        ("BLUEBIRD", &generated[..14]),
        ("BLUEBIRD", &hex),
        ("BLUEBIRD", "7c9e6679-7425-40de-944b-e07fc1f90ae7"),
    ];
    for (name, value) in secret {
        let scrubbed = Scrubber::knowing(in_variable(name, value)).scrub(&format!("got '{value}'"));
        assert_eq!(scrubbed.as_str(), "got '(redacted)'", "{name}");
    }
    for holder in ["https://hooks.example.test/T01/VALUE", "-Dmode=fast -Dlogin=VALUE"] {
        let found = in_variable("OPTIONS", &holder.replace("VALUE", &generated));
        assert_eq!(Scrubber::knowing(found).scrub(&generated).as_str(), "(redacted)", "{holder}");
    }
    let ordinary = [
        ("APP_KEY", "development"),
        ("DB_PASSWORD", "postgres"),
        ("DB_PASSWORD", "changeme"),
        ("DB_PASSWORD", "${POSTGRES_PASSWORD}"),
        ("DB_PASSWORD", "$POSTGRES_PASSWORD"),
        ("DB_PASSWORD", "<put it here>"),
        ("API_KEY", "your-api-key-here"),
        ("SORT_KEY", "modified"),
        ("AUTH_MODE", "client_credentials"),
        ("TOKEN_URL", "https://login.example.test/oauth2/token"),
        ("TOKEN_LIMIT", "100000000"),
        ("SSH_KEY", "~/.ssh/id_ed25519"),
        ("PWD", "/tmp/.tmpA8b2Cd9Ef3Gh/x1y2z3"),
        ("BUILD", &hex[..40]),
        ("IMAGE_DIGEST", &hex),
        ("STRIPE_PUBLISHABLE_KEY", &generated),
        ("HOST_TRIPLE", "x86_64-unknown-linux-gnu"),
        ("LANG", "en_US.UTF-8"),
        ("GIT_AUTHOR_DATE", "2024-05-01T12:30:45+02:00"),
        ("GITHUB_REF_NAME", "dependabot/npm_and_yarn/lodash-4.17.21"),
    ];
    for (name, value) in ordinary {
        assert!(in_variable(name, value).is_empty(), "{name}");
    }
}

#[test]
fn a_private_file_is_read_in_any_usual_format() {
    let key = random(32);
    for (text, value) in [
        ("export SMTP_PASS='open sesame' # mail\r\n", "open sesame"),
        ("SMTP_PASS=sesame-7 # mail", "sesame-7"),
        ("mail:\n  password: sesame-7\n", "sesame-7"),
        (r#"{"mail":{"user":"shop","smtpPass":"sesame-7"}}"#, "sesame-7"),
        (&format!("{key}\n"), &key),
    ] {
        let scrubber = Scrubber::knowing(in_file("private", text.as_bytes()));
        assert_eq!(scrubber.scrub(&format!("shop {value}")).as_str(), "shop (redacted)", "{text}");
    }
}

#[test]
fn a_known_value_is_found_in_its_usual_encodings_and_named() {
    let scrubber = Scrubber::knowing(in_variable("SMTP_PASS", "open \"sesame\"/7!"));
    let in_basic_login = "c2hvcDpvcGVuICJzZXNhbWUiLzch";
    for text in [r#"open \"sesame\"/7!"#, "open%20%22sesame%22%2F7%21", in_basic_login] {
        let found = scrubber.find_new("golden.txt", None, text.as_bytes());
        assert_eq!(found, [Secret { kind: "secret value of SMTP_PASS".into(), line: 1 }], "{text}");
    }
    let plain = Scrubber::knowing(in_variable("DB_PASS", "garden"));
    assert_eq!(plain.scrub("gardener, garden").as_str(), "gardener, (redacted)");
}

#[test]
fn garbled_input_never_panics() {
    let samples = [
        "JWT_SECRET=\"open sesame!\"\nexport URL=postgres://me:pw@host.test/db\n",
        "-----BEGIN PRIVATE KEY-----\nAuthorization: Bearer abc\npassword: 'ghp_'\n",
    ];
    devgate_testkit::garble::never_panics(&samples, |text| {
        let scrubber = Scrubber::knowing(in_file(".env", text.as_bytes()));
        scrubber.scrub(text);
        scrubber.find_new("a.env", Some(text.as_bytes()), text.as_bytes());
    });
}

#[test]
fn escaping_does_not_hide_a_credential() {
    let password = "Zq7@v/w2&kR|x<4#1B8";
    let scrubber = Scrubber::new([password.to_owned()]);
    let in_page = password.replace('&', "&amp;").replace('/', "&#x2f;").replace('<', "&lt;");
    let in_test_plan = password.replace('@', "＠").replace('/', "／");
    for escaped in [inert(password), inert_line(password), in_page, in_test_plan] {
        assert_ne!(escaped, password);
        let text = format!("é &lt; {escaped} ＠end");
        assert_eq!(scrubber.scrub(&text).as_str(), "é &lt; (redacted) ＠end");
    }
    let address = format!("postgres:／／app:{}＠db.internal／shop", random(12));
    assert_eq!(scrubber.scrub(&address).as_str(), "postgres:／／app:(redacted)＠db.internal／shop");
}

#[test]
fn a_cut_does_not_hide_a_known_value() {
    let secret = random(60);
    let scrubber = Scrubber::new([secret.clone()]);
    let as_pytest_shows_it = format!("'{}...{}'", &secret[..12], &secret[47..]);
    for (cut, masked) in [
        (one_line(&format!("é {secret}"), 60), "é (redacted)…"),
        (clip(&secret, 40).into_owned(), "(redacted)\n[… 20 bytes cut …]\n(redacted)"),
        (as_pytest_shows_it, "'(redacted)...(redacted)'"),
        ("wait… for it...".to_owned(), "wait… for it..."),
    ] {
        assert_eq!(scrubber.scrub(&cut).as_str(), masked);
    }
}

#[test]
fn no_cut_leaves_a_piece_of_a_credential_that_only_a_pattern_knows() {
    let secret = random(44);
    for form in [
        "ghp_VALUE",
        "api_key = \"VALUE\"",
        "postgres://app:VALUE@db.internal/shop",
        "-----BEGIN PRIVATE KEY-----\nVALUE\nVALUE\n-----END PRIVATE KEY-----",
    ] {
        let found = form.replace("VALUE", &secret);
        let text = format!("é {found} {}{found} é", "and so on ".repeat(80));
        for limit in 1..700 {
            for cut in [one_line(&text, limit), clip(&text, limit).into_owned()] {
                let clean = Scrubber::default().scrub(&cut).to_string();
                assert!(!clean.contains(&secret[..4]) && !clean.contains(&secret[40..]), "{clean}");
            }
        }
    }
}

#[test]
fn the_end_of_a_private_key_is_masked_without_its_start() {
    let tail = format!("cut\n{}\nQw==\n-----END RSA PRIVATE KEY-----\nmore", random(64));
    assert_eq!(Scrubber::default().scrub(&tail).as_str(), "cut\n(redacted)\nmore");
}
