//! Free loopback ports that no other devgate hands out at the same time.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};
use std::ops::Range;

use tokio::net::TcpSocket;

/// Below the ports that Linux and macOS give to outgoing connections and to `bind(0)`, and above
/// the usual ones of servers.
const RANGE: Range<u16> = 12_000..26_000;
const TRIES: usize = 1_000;

pub struct Port {
    pub number: u16,
    /// The UDP port of the same number is the claim. The system drops it however its holder ends.
    _claim: UdpSocket,
}

impl Port {
    pub fn claim() -> io::Result<Self> {
        let mut numbers = std::iter::repeat_with(|| fastrand::u16(RANGE)).take(TRIES);
        let free = numbers.find_map(|number| {
            let claim = UdpSocket::bind((Ipv4Addr::LOCALHOST, number)).ok()?;
            (!is_listened_on(number)).then_some(Self { number, _claim: claim })
        });
        free.ok_or_else(|| io::Error::other("no loopback port is free"))
    }
}

/// Finds out by trying to take the port, so that whoever listens sees no connection.
pub fn is_listened_on(port: u16) -> bool {
    // On macOS a listener on every address does not keep others from a single one.
    let addresses: [SocketAddr; 4] = [
        (Ipv4Addr::LOCALHOST, port).into(),
        (Ipv4Addr::UNSPECIFIED, port).into(),
        (Ipv6Addr::LOCALHOST, port).into(),
        (Ipv6Addr::UNSPECIFIED, port).into(),
    ];
    addresses.into_iter().any(|address| {
        try_to_take(address).is_err_and(|error| error.kind() == io::ErrorKind::AddrInUse)
    })
}

fn try_to_take(address: SocketAddr) -> io::Result<()> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4()? } else { TcpSocket::new_v6()? };
    // A connection that has just closed is no listener.
    socket.set_reuseaddr(true)?;
    socket.bind(address)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_listener_is_found_without_a_connection() {
        let port = Port::claim().unwrap();
        assert!(!is_listened_on(port.number));
        let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, port.number)).unwrap();
        listener.set_nonblocking(true).unwrap();
        assert!(is_listened_on(port.number));
        assert_eq!(listener.accept().unwrap_err().kind(), io::ErrorKind::WouldBlock);
    }
}
