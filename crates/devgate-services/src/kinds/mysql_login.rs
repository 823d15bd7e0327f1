//! One login to MySQL over its socket.
//!
//! Until an account has logged in over a private channel, the server wants its password encrypted
//! with a key that common drivers refuse to fetch. A developer's own server is long past that.

use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Duration;

const PLUGIN: &[u8] = b"caching_sha2_password\0";
/// `CLIENT_PROTOCOL_41`, `CLIENT_SECURE_CONNECTION` and `CLIENT_PLUGIN_AUTH`.
const CAPABILITIES: u32 = 0x200 | 0x8000 | 0x8_0000;
const UTF8MB4: u8 = 45;
const WANTS_PASSWORD: [u8; 2] = [1, 4];

pub fn log_in(socket: &Path, user: &str, password: &str) -> io::Result<()> {
    let mut stream = UnixStream::connect(socket)?;
    stream.set_read_timeout(Some(Duration::from_secs(10)))?;
    if !receive(&mut stream)?.ends_with(PLUGIN) {
        return Ok(());
    }
    // No cached password matches this digest, so the server asks for the real one.
    let digest = [[32].as_slice(), &[0; 32]].concat();
    let head = [&CAPABILITIES.to_le_bytes()[..], &[0; 4], &[UTF8MB4], &[0; 23]].concat();
    send(&mut stream, 1, &[&head, user.as_bytes(), b"\0", &digest, PLUGIN].concat())?;
    if receive(&mut stream)? == WANTS_PASSWORD {
        send(&mut stream, 3, &[password.as_bytes(), b"\0"].concat())?;
        receive(&mut stream)?;
    }
    Ok(())
}

fn send(stream: &mut UnixStream, number: u8, body: &[u8]) -> io::Result<()> {
    stream.write_all(&[&body.len().to_le_bytes()[..3], &[number], body].concat())
}

fn receive(stream: &mut UnixStream) -> io::Result<Vec<u8>> {
    let mut head = [0; 4];
    stream.read_exact(&mut head)?;
    let mut body = vec![0; u32::from_le_bytes([head[0], head[1], head[2], 0]) as usize];
    stream.read_exact(&mut body).map(|()| body)
}
