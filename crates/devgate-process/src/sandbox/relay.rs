//! Carries chosen loopback ports into a child's own network, through sockets in a folder.

use std::io;
use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};

use tokio::io::copy_bidirectional;
use tokio::net::{TcpListener, TcpStream, UnixListener, UnixStream};
use tokio::task::JoinSet;

/// Dropping it closes the ports.
#[derive(Default)]
pub struct Relay(JoinSet<()>);

impl Relay {
    /// The end in the machine's network, where the servers are.
    pub fn outside(folder: &Path, ports: &[u16]) -> io::Result<Self> {
        let mut relay = Self::default();
        for &port in ports {
            let listener = UnixListener::bind(socket_for(folder, port))?;
            relay.0.spawn(async move {
                while let Ok((mut client, _)) = listener.accept().await {
                    tokio::spawn(async move {
                        let mut server = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await?;
                        server.set_nodelay(true)?;
                        copy_bidirectional(&mut client, &mut server).await
                    });
                }
            });
        }
        Ok(relay)
    }

    /// The end in the child's network.
    pub async fn inside(folder: &Path, ports: &[u16]) -> io::Result<Self> {
        let mut relay = Self::default();
        for &port in ports {
            let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?;
            let socket = socket_for(folder, port);
            relay.0.spawn(async move {
                while let Ok((mut client, _)) = listener.accept().await {
                    let socket = socket.clone();
                    tokio::spawn(async move {
                        client.set_nodelay(true)?;
                        let mut server = UnixStream::connect(socket).await?;
                        copy_bidirectional(&mut client, &mut server).await
                    });
                }
            });
        }
        Ok(relay)
    }
}

fn socket_for(folder: &Path, port: u16) -> PathBuf {
    folder.join(format!(".port-{port}"))
}
