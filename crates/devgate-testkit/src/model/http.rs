//! One request per connection, on the bare socket so that an answer can break off.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use serde_json::Value;

use super::Request;
use super::dialect::Answer;

pub fn read_request(stream: impl Read) -> io::Result<Request> {
    let mut reader = BufReader::new(stream);
    let mut head =
        reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let first = head.next().unwrap_or_default();
    let path = first.split([' ', '?']).nth(1).unwrap_or_default().to_owned();
    let headers: BTreeMap<_, _> = head
        .filter_map(|line| {
            line.split_once(':').map(|(name, value)| (name.to_lowercase(), value.trim().to_owned()))
        })
        .collect();
    let bytes = headers.get("content-length").and_then(|length| length.parse().ok()).unwrap_or(0);
    let mut body = vec![0; bytes];
    reader.read_exact(&mut body)?;
    Ok(Request { path, headers, bytes, body: serde_json::from_slice(&body).unwrap_or_default() })
}

pub fn send_json(
    stream: &mut impl Write,
    status: u16,
    headers: &[(String, String)],
    body: &Value,
) -> io::Result<()> {
    let headers: String =
        headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    let body = body.to_string();
    stream.write_all((head(status, "application/json", &headers, &body) + &body).as_bytes())
}

pub fn send(stream: &mut TcpStream, answer: &Answer) -> io::Result<()> {
    let (head, body) = render(answer);
    stream.write_all((head + &body).as_bytes())
}

pub fn send_half(stream: &mut TcpStream, answer: &Answer) -> io::Result<()> {
    let (head, body) = render(answer);
    stream.write_all(&[head.as_bytes(), &body.as_bytes()[..body.len() / 2]].concat())
}

fn render(answer: &Answer) -> (String, String) {
    let event = |event: &Value| match (event["type"].as_str(), event.as_str()) {
        (Some(name), _) => format!("event: {name}\ndata: {event}\n\n"),
        (_, Some(word)) => format!("data: {word}\n\n"),
        _ => format!("data: {event}\n\n"),
    };
    let (kind, body) = match answer {
        Answer::Whole(body) => ("application/json", body.to_string()),
        Answer::Events(events) => ("text/event-stream", events.iter().map(event).collect()),
    };
    (head(200, kind, "", &body), body)
}

fn head(status: u16, kind: &str, headers: &str, body: &str) -> String {
    let length = body.len();
    format!(
        "HTTP/1.1 {status} Scripted\r\nconnection: close\r\ncontent-type: {kind}\r\n\
         content-length: {length}\r\n{headers}\r\n"
    )
}
