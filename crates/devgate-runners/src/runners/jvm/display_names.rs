//! Which method a JUnit 5 display name stands for. Gradle's reports give only that name.

use std::collections::HashMap;
use std::path::Path;

use devgate_model::text::decode_lossy;
use regex::regex;

/// `method()`, by its innermost class and its display name.
#[derive(Default)]
pub struct DisplayNames(HashMap<(String, String), String>);

impl DisplayNames {
    pub fn of(file: &Path) -> Self {
        let is_java = file.extension().is_some_and(|it| it == "java") && file.is_file();
        let bytes = is_java.then(|| fs_err::read(file).ok()).flatten();
        Self::parse(&decode_lossy(&bytes.unwrap_or_default()))
    }

    fn parse(source: &str) -> Self {
        let token = regex!(
            r#"(?xs) DisplayName\(\s*(?<shown>"(?:\\.|[^"\\])*")\s*\)
            | \bclass\s+(?<class>\w+) | \bvoid\s+(?<method>\w+) | [{}]
            | //[^\n]* | /\*.*?(?:\*/|\z) | """.*?(?:"""|\z) | "(?:\\.|[^"\\])*" | '(?:\\.|[^'\\])*'"#
        );
        let (mut names, mut scopes) = (HashMap::new(), Vec::new());
        let (mut shown, mut opening) = (None, None);
        for found in token.captures_iter(source) {
            let part = |name| found.name(name).map(|part| part.as_str());
            if let Some(literal) = part("shown") {
                shown = serde_json::from_str::<String>(literal).ok();
            } else if let Some(class) = part("class") {
                (opening, shown) = (Some(class), None);
            } else if let (Some(method), Some(&class)) = (part("method"), scopes.last()) {
                let key = shown.take().map(|shown| (String::from(class), shown.trim().into()));
                names.extend(key.map(|key| (key, format!("{method}()"))));
            } else if &found[0] == "{" {
                scopes.push(opening.take().unwrap_or_default());
            } else if &found[0] == "}" {
                scopes.pop();
            }
        }
        Self(names)
    }

    pub fn method(&self, class: &str, shown: &str) -> Option<&str> {
        let innermost = class.rsplit(['.', '$']).next()?;
        self.0.get(&(innermost.into(), shown.into())).map(String::as_str)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SOURCE: &str = r#"@DisplayName("a cart") class CartTest {
        @Test void plain() { char c = '}'; /* } */ }
        @Nested class Empty { @Test @DisplayName("is \"free\"") void free() { f("}"); } }
        @DisplayName("is \"free\"") @Tags({@Tag("a")}) // class Other {
        @Test void gift() {}
    }"#;

    #[test]
    fn a_name_belongs_to_its_own_class() {
        let names = DisplayNames::parse(SOURCE);
        assert_eq!(names.method("shop.CartTest$Empty", "is \"free\""), Some("free()"));
        assert_eq!(names.method("shop.CartTest", "is \"free\""), Some("gift()"));
        assert_eq!(names.method("shop.CartTest", "a cart"), None);
    }

    #[test]
    fn garbled_input_never_panics() {
        devgate_testkit::garble::never_panics(&[SOURCE], |text| drop(DisplayNames::parse(text)));
    }
}
