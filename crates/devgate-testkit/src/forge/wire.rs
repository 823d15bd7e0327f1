//! Just enough HTTP, on the bare socket so that a connection can be dropped.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use serde_json::Value;

pub type Headers = Vec<(&'static str, String)>;

/// A request or a response.
pub struct Message {
    /// The words of the first line.
    pub start: Vec<String>,
    pub headers: BTreeMap<String, String>,
    pub body: Value,
}

pub fn read(stream: &TcpStream) -> io::Result<Message> {
    let mut reader = BufReader::new(stream);
    let head: Vec<_> =
        (&mut reader).lines().map_while(Result::ok).take_while(|l| !l.is_empty()).collect();
    let (start, fields) = head.split_first().ok_or(io::ErrorKind::UnexpectedEof)?;
    let fields = fields.iter().filter_map(|line| line.split_once(": "));
    let headers: BTreeMap<_, String> =
        fields.map(|(name, value)| (name.to_lowercase(), value.into())).collect();
    let unstated = if start.starts_with("HTTP/") { u64::MAX } else { 0 };
    let length = headers.get("content-length").and_then(|length| length.parse().ok());
    let mut body = Vec::new();
    reader.take(length.unwrap_or(unstated)).read_to_end(&mut body)?;
    let start = start.split(' ').map(str::to_owned).collect();
    let is_form = headers.get("content-type").is_some_and(|kind| kind.starts_with("multipart/"));
    let body = if is_form {
        String::from_utf8_lossy(&body).into()
    } else {
        serde_json::from_slice(&body).unwrap_or_default()
    };
    Ok(Message { start, headers, body })
}

/// A JSON string is sent as plain text, and null as nothing.
pub fn write(
    mut stream: &TcpStream,
    start: &str,
    headers: &Headers,
    body: &Value,
) -> io::Result<()> {
    let body = match body {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        json => json.to_string(),
    };
    let fields: String =
        headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    let fixed = "connection: close\r\ncontent-type: application/json";
    let length = body.len();
    stream.write_all(
        format!("{start}\r\n{fields}{fixed}\r\ncontent-length: {length}\r\n\r\n{body}").as_bytes(),
    )
}

pub fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

pub fn items(value: &Value) -> impl DoubleEndedIterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}
