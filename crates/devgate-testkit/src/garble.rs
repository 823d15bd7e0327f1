//! Seeded bad input for parsers, made by cutting and mixing good input.

use std::panic::{AssertUnwindSafe, catch_unwind};

const CASES: usize = 500;
const ODD: &[&str] = &[
    "\0",
    "\r",
    "\n",
    " ",
    "\u{feff}",
    "é",
    "İ",
    "🌲",
    "\u{301}",
    "\x1b[",
    "99999999999999999999",
    "-",
];

/// Panics with the input if `parse` panics on any mix of the samples.
pub fn never_panics(samples: &[&str], parse: impl Fn(&str)) {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..CASES {
        let mut text = samples[random.usize(..samples.len())].to_owned();
        for _ in 0..random.usize(1..6) {
            let other = samples[random.usize(..samples.len())];
            let piece = match random.u8(..3) {
                0 => "",
                1 => ODD[random.usize(..ODD.len())],
                _ => &other[part_of(other, other.len(), &mut random)],
            };
            text.replace_range(part_of(&text, 8, &mut random), piece);
        }
        assert!(catch_unwind(AssertUnwindSafe(|| parse(&text))).is_ok(), "on {text:?}");
    }
}

fn part_of(text: &str, longest: usize, random: &mut fastrand::Rng) -> std::ops::Range<usize> {
    let start = text.floor_char_boundary(random.usize(..=text.len()));
    start..text.floor_char_boundary(start + random.usize(..=longest))
}
