//! Evaluates the expressions of GitHub Actions as far as a pull request's facts are known.
//!
//! `None` is a value that is not known. So is a key that an object lacks if it has the key `*`.

use regex::{Captures, regex};
use serde_json::Value;

use crate::project::folder::scalar;

const DEEPEST: usize = 50;

/// The text with each expression's value put in. One that is not known stays as it is.
pub fn fill(text: &str, context: &Value) -> String {
    let filled = regex!(r"(?s)\$\{\{(.*?)\}\}").replace_all(text, |found: &Captures| {
        evaluate(&found[1], context).and_then(|it| as_text(&it)).unwrap_or_else(|| found[0].into())
    });
    filled.into_owned()
}

/// As [`fill`] for any value, where a string that is one expression keeps that value's type.
pub fn fill_value(value: &Value, context: &Value) -> Value {
    match value {
        Value::String(text) => match regex!(r"(?s)^\s*\$\{\{(.*)\}\}\s*$").captures(text) {
            Some(one) if !one[1].contains("${{") => {
                evaluate(&one[1], context).unwrap_or_else(|| value.clone())
            }
            _ => fill(text, context).into(),
        },
        Value::Array(items) => items.iter().map(|item| fill_value(item, context)).collect(),
        Value::Object(table) => {
            table.iter().map(|(key, value)| (key.clone(), fill_value(value, context))).collect()
        }
        other => other.clone(),
    }
}

/// The truth of an `if`, or of another switch. `None` if it is absent or not known.
pub fn holds(condition: &Value, context: &Value) -> Option<bool> {
    let text = scalar(condition)?.replace("${{", " ").replace("}}", " ");
    evaluate(&text, context).map(|value| is_truthy(&value))
}

fn evaluate(text: &str, context: &Value) -> Option<Value> {
    let tokens = regex!(r"'(?:[^']|'')*'|-?[0-9][0-9.]*|[\w-]+|&&|\|\||[=!<>]=|\S").find_iter(text);
    let mut tokens: Vec<_> = tokens.map(|token| token.as_str()).collect();
    tokens.reverse();
    let mut parser = Parser { tokens, context, depth: 0 };
    let value = parser.either();
    value.filter(|_| parser.tokens.is_empty())
}

fn as_text(value: &Value) -> Option<String> {
    if value.is_null() { Some(String::new()) } else { scalar(value) }
}

fn is_truthy(value: &Value) -> bool {
    !(value.is_null() || *value == false || *value == "" || value.as_f64() == Some(0.0))
}

fn as_number(value: &Value) -> Option<f64> {
    match value {
        Value::Null => Some(0.0),
        Value::Bool(is_on) => Some(f64::from(u8::from(*is_on))),
        Value::String(text) if text.is_empty() => Some(0.0),
        Value::String(text) => text.parse().ok(),
        other => other.as_f64(),
    }
}

fn compare(left: &Value, right: &Value) -> Option<std::cmp::Ordering> {
    match (left.as_str(), right.as_str()) {
        (Some(left), Some(right)) => Some(left.to_lowercase().cmp(&right.to_lowercase())),
        _ => as_number(left)?.partial_cmp(&as_number(right)?),
    }
}

struct Parser<'a> {
    /// The next is the last.
    tokens: Vec<&'a str>,
    context: &'a Value,
    depth: usize,
}

impl Parser<'_> {
    fn eat(&mut self, token: &str) -> bool {
        self.tokens.pop_if(|next| *next == token).is_some()
    }

    fn either(&mut self) -> Option<Value> {
        let mut value = self.both();
        while self.eat("||") {
            let next = self.both();
            value = match value {
                Some(known) if !is_truthy(&known) => next,
                None if next == Some(Value::Bool(true)) => next,
                other => other,
            };
        }
        value
    }

    fn both(&mut self) -> Option<Value> {
        let mut value = self.comparison();
        while self.eat("&&") {
            let next = self.comparison();
            value = match value {
                Some(known) if is_truthy(&known) => next,
                None => next.filter(|next| !is_truthy(next)),
                other => other,
            };
        }
        value
    }

    fn comparison(&mut self) -> Option<Value> {
        let left = self.operand();
        let signs = ["==", "!=", "<", "<=", ">", ">="];
        let Some(sign) = self.tokens.pop_if(|next| signs.contains(next)) else { return left };
        let right = self.operand();
        let Some(order) = compare(&left?, &right?) else { return Some((sign == "!=").into()) };
        let holds = match sign {
            "==" => order.is_eq(),
            "!=" => order.is_ne(),
            "<" => order.is_lt(),
            "<=" => order.is_le(),
            ">" => order.is_gt(),
            _ => order.is_ge(),
        };
        Some(holds.into())
    }

    fn operand(&mut self) -> Option<Value> {
        if self.depth > DEEPEST {
            return None;
        }
        self.depth += 1;
        let mut value = self.primary();
        loop {
            let key = if self.eat(".") {
                self.tokens.pop().map(Value::from)
            } else if self.eat("[") {
                let key = self.either();
                self.eat("]");
                key
            } else {
                break;
            };
            value = value.zip(key).and_then(|(value, key)| member(&value, &key));
        }
        self.depth -= 1;
        value.filter(|value| !value.as_str().is_some_and(|text| text.contains("${{")))
    }

    fn primary(&mut self) -> Option<Value> {
        let token = self.tokens.pop()?;
        if token == "!" {
            return self.operand().map(|value| (!is_truthy(&value)).into());
        } else if token == "(" {
            let value = self.either();
            self.eat(")");
            return value;
        } else if let Some(text) = token.strip_prefix('\'') {
            return Some(text.strip_suffix('\'')?.replace("''", "'").into());
        } else if let Ok(literal) = serde_json::from_str(token) {
            return Some(literal);
        } else if !self.eat("(") {
            return member(self.context, &token.into());
        }
        let mut arguments = Vec::new();
        while !self.eat(")") {
            arguments.push(self.either());
            if !self.eat(",") {
                self.eat(")");
                break;
            }
        }
        function(&token.to_lowercase(), &arguments.into_iter().collect::<Option<Vec<_>>>()?)
    }
}

fn member(value: &Value, key: &Value) -> Option<Value> {
    let key = scalar(key)?;
    match value {
        Value::Object(table) => {
            match table.iter().find(|(own, _)| own.eq_ignore_ascii_case(&key)) {
                Some((_, value)) if key != "*" => Some(value.clone()),
                _ => (!table.contains_key("*")).then_some(Value::Null),
            }
        }
        Value::Array(items) => match key.parse::<usize>() {
            Ok(at) => Some(items.get(at).cloned().unwrap_or_default()),
            Err(_) if key == "*" => Some(value.clone()),
            Err(_) => Some(items.iter().map(|item| item[&key].clone()).collect()),
        },
        _ => Some(Value::Null),
    }
}

fn function(name: &str, arguments: &[Value]) -> Option<Value> {
    let lower = |value: &Value| as_text(value).map(|text| text.to_lowercase());
    Some(match (name, arguments) {
        ("success" | "always", []) => true.into(),
        ("failure" | "cancelled", []) => false.into(),
        ("contains", [Value::Array(items), item]) => {
            items.iter().any(|own| compare(own, item).is_some_and(|order| order.is_eq())).into()
        }
        ("contains", [text, part]) => lower(text)?.contains(&lower(part)?).into(),
        ("startswith", [text, part]) => lower(text)?.starts_with(&lower(part)?).into(),
        ("endswith", [text, part]) => lower(text)?.ends_with(&lower(part)?).into(),
        ("fromjson", [text]) => serde_json::from_str(&as_text(text)?).ok()?,
        ("join", [Value::Array(items), separator @ ..]) => {
            let separator = separator.first().map_or(Some(",".to_owned()), as_text)?;
            items.iter().map(as_text).collect::<Option<Vec<_>>>()?.join(&separator).into()
        }
        ("format", [template, values @ ..]) => {
            let mut text = as_text(template)?;
            for (at, value) in values.iter().enumerate() {
                text = text.replace(&format!("{{{at}}}"), &as_text(value)?);
            }
            text.into()
        }
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn what_is_not_known_stays_as_written() {
        let context = json!({"*": 0, "matrix": {"os": "Linux", "n": 20, "list": ["a", "b"]}});
        for (text, expected) in [
            ("${{ matrix.os }}-${{matrix.n}}${{ matrix.absent }}", "Linux-20"),
            ("${{ matrix.os == 'linux' && 'yes' || 'no' }}", "yes"),
            ("${{ matrix.absent || format('py{0}', matrix.n) }}", "py20"),
            ("${{ !contains(matrix.list, 'c') && matrix['n'] >= '18' }}", "true"),
            ("${{ needs.a.outputs.b && false }}", "false"),
            ("${{ needs.a.outputs.b || 'x' }}", "${{ needs.a.outputs.b || 'x' }}"),
            ("${{ hashFiles('a') }} ${{ ) }}", "${{ hashFiles('a') }} ${{ ) }}"),
        ] {
            assert_eq!(fill(text, &context), expected);
        }
    }
}
