//! A stand-in for the service that renews Claude Code's subscription token.
//!
//! Its address is built into the program, so this is a proxy on loopback that answers itself,
//! with a certificate that only the test's own program trusts.

use std::io::{self, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::json;

use super::http;

pub struct LoginServer {
    /// The variables that lead Claude Code here.
    pub environment: [(String, String); 2],
    renewals: Arc<AtomicUsize>,
}

impl LoginServer {
    /// Answers the first renewal after `delay`, with the token `renewed`, and refuses later ones.
    pub fn start(folder: &Path, delay: Duration) -> Self {
        let settings = Arc::new(tls_settings(folder));
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let environment = [
            ("HTTPS_PROXY".into(), format!("http://{}", listener.local_addr().unwrap())),
            ("NODE_EXTRA_CA_CERTS".into(), folder.join("certificate.pem").display().to_string()),
        ];
        let renewals = Arc::new(AtomicUsize::new(0));
        let counter = renewals.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (settings, counter) = (settings.clone(), counter.clone());
                std::thread::spawn(move || serve(stream, settings, &counter, delay));
            }
        });
        Self { environment, renewals }
    }

    pub fn renewals(&self) -> usize {
        self.renewals.load(Ordering::SeqCst)
    }
}

fn tls_settings(folder: &Path) -> ServerConfig {
    let arguments = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=stand-in \
        -keyout key.pem -out certificate.pem -addext subjectAltName=DNS:platform.claude.com";
    let made = Command::new("openssl").args(arguments.split(' ')).current_dir(folder).output();
    assert!(made.unwrap().status.success());
    let certificate = CertificateDer::from_pem_file(folder.join("certificate.pem")).unwrap();
    let key = PrivateKeyDer::from_pem_file(folder.join("key.pem")).unwrap();
    #[allow(deprecated, reason = "the other provider is a far heavier C build")]
    let provider = rustls::crypto::ring::default_provider();
    ServerConfig::builder_with_provider(provider.into())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![certificate], key)
        .unwrap()
}

fn serve(
    mut stream: TcpStream,
    settings: Arc<ServerConfig>,
    renewals: &AtomicUsize,
    delay: Duration,
) -> io::Result<()> {
    http::read_request(&stream)?;
    stream.write_all(b"HTTP/1.1 200 Connected\r\n\r\n")?;
    let connection = ServerConnection::new(settings).map_err(io::Error::other)?;
    let mut stream = StreamOwned::new(connection, stream);
    let (status, body) = if http::read_request(&mut stream)?.path != "/v1/oauth/token" {
        (404, json!({}))
    } else if renewals.fetch_add(1, Ordering::SeqCst) == 0 {
        std::thread::sleep(delay);
        (
            200,
            json!({"access_token": "renewed", "refresh_token": "next", "expires_in": 28_800,
            "scope": "user:inference"}),
        )
    } else {
        (400, json!({"error": "invalid_grant"}))
    };
    http::send_json(&mut stream, status, &[], &body)?;
    stream.flush()
}
