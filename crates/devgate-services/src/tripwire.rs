//! A port that passes connections on to a service, and notes that there was one.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

use crate::account::HOST;

pub struct Tripwire {
    is_tripped: Arc<AtomicBool>,
    /// Dropping it ends the relay.
    _relay: JoinSet<()>,
}

impl Tripwire {
    pub async fn between(outer: u16, service: u16) -> io::Result<Self> {
        let listener = TcpListener::bind((HOST, outer)).await?;
        let is_tripped = Arc::new(AtomicBool::new(false));
        let mut relay = JoinSet::new();
        relay.spawn(pass_on(listener, service, is_tripped.clone()));
        Ok(Self { is_tripped, _relay: relay })
    }

    pub fn is_tripped(&self) -> bool {
        self.is_tripped.load(Ordering::Relaxed)
    }
}

async fn pass_on(listener: TcpListener, service: u16, is_tripped: Arc<AtomicBool>) {
    let mut connections = JoinSet::new();
    while let Ok((mut client, _)) = listener.accept().await {
        is_tripped.store(true, Ordering::Relaxed);
        connections.spawn(async move {
            let mut server = TcpStream::connect((HOST, service)).await?;
            client.set_nodelay(true).and(server.set_nodelay(true))?;
            tokio::io::copy_bidirectional(&mut client, &mut server).await
        });
    }
}
