//! JSON objects that remember each key's line and repeats.

use std::fmt;

use serde::de::{Deserialize, DeserializeOwned, Deserializer, MapAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::Fault;

const DEEPEST: usize = 32;

struct Members<'a>(Vec<(String, &'a RawValue)>);

impl<'de> Deserialize<'de> for Members<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Members(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Members<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}

pub(super) struct Object<'a> {
    document: &'a str,
    /// The keys above it, each followed by a dot.
    path: String,
    members: Members<'a>,
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(values) => 1 + values.iter().map(depth).max().unwrap_or(0),
        Value::Object(members) => 1 + members.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

impl<'a> Object<'a> {
    pub fn parse(document: &'a str) -> Result<Self, Fault> {
        if document.trim().is_empty() {
            return Err(Fault::at(1, "the file is empty; write `{}` or remove it"));
        }
        let not_json =
            |error: serde_json::Error| Fault::at(error.line(), format!("not valid JSON: {error}"));
        if depth(&serde_json::from_str(document).map_err(not_json)?) > DEEPEST {
            return Err(Fault::at(1, format!("values are nested more than {DEEPEST} deep")));
        }
        let members = serde_json::from_str(document);
        let members =
            members.map_err(|_| Fault::at(1, "the file must hold one JSON object, `{…}`"))?;
        Ok(Self { document, path: String::new(), members })
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.members.0.iter().map(|(key, _)| key.as_str())
    }

    /// A fault on the last line that has `key`.
    pub fn fault(&self, key: &str, cause: impl fmt::Display) -> Fault {
        let value = self.members.0.iter().rfind(|(name, _)| name == key);
        let line = value.map(|(_, value)| {
            let offset = value.get().as_ptr().addr() - self.document.as_ptr().addr();
            self.document[..offset].matches('\n').count() + 1
        });
        Fault { line, cause: format!("`{}{key}` {cause}", self.path) }
    }

    fn read<T>(
        &self,
        key: &str,
        expected: &str,
        read: impl Fn(&'a str) -> Option<T>,
    ) -> Result<Option<T>, Fault> {
        let mut values = self.members.0.iter().filter(|(name, _)| name == key);
        let Some((_, value)) = values.next() else { return Ok(None) };
        if values.next().is_some() {
            return Err(self.fault(key, "is given twice; keep one"));
        }
        let written = || devgate_model::text::one_line(value.get(), 60);
        let invalid = || self.fault(key, format!("is {}, but must be {expected}", written()));
        read(value.get()).map(Some).ok_or_else(invalid)
    }

    pub fn get<T: DeserializeOwned>(&self, key: &str, expected: &str) -> Result<Option<T>, Fault> {
        self.read(key, expected, |text| serde_json::from_str(text).ok())
    }

    /// A string that `convert` accepts.
    pub fn text<T>(
        &self,
        key: &str,
        expected: &str,
        convert: impl Fn(&str) -> Option<T>,
    ) -> Result<Option<T>, Fault> {
        self.read(key, expected, |text| convert(&serde_json::from_str::<String>(text).ok()?))
    }

    pub fn object(&self, key: &str) -> Result<Option<Self>, Fault> {
        self.read(key, "an object", |text| {
            let (document, path) = (self.document, format!("{}{key}.", self.path));
            Some(Self { document, path, members: serde_json::from_str(text).ok()? })
        })
    }
}
