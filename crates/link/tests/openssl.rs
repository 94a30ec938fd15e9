//! Our TLS against OpenSSL's, in both roles and with both ends proving a key.
#![allow(clippy::unwrap_used, clippy::panic)]

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use chisu_core::environment::Random;
use chisu_crypto::sm2::{PublicKey, SecretKey};
use chisu_link::tls;
use rustls::{ClientConnection, ServerConnection, StreamOwned};
use tempfile::TempDir;

#[test]
fn openssl_as_the_client() {
    let Some(openssl) = OpenSsl::find() else { return };
    let (ours, listener) = (new_key(), TcpListener::bind("127.0.0.1:0").unwrap());
    let address = listener.local_addr().unwrap();
    let mut peer = openssl.start(&format!("s_client -quiet -connect {address}"));

    let connection = ServerConnection::new(tls::server_config(&ours).unwrap()).unwrap();
    let mut stream = StreamOwned::new(connection, patient(listener.accept().unwrap().0));
    peer.talk_with(&mut stream);
    assert_eq!(tls::peer_key(&stream.conn), Some(openssl.key));
    assert_eq!(stream.conn.alpn_protocol(), Some(&b"h2"[..]));
}

#[test]
fn openssl_as_the_server() {
    let Some(openssl) = OpenSsl::find() else { return };
    let (mut peer, socket) = openssl.serve();
    let config = tls::client_config(&openssl.key, Some(&new_key())).unwrap();
    let connection = ClientConnection::new(config, tls::no_name()).unwrap();
    let mut stream = StreamOwned::new(connection, socket);
    peer.talk_with(&mut stream);
    assert_eq!(tls::peer_key(&stream.conn), Some(openssl.key));
}

#[test]
fn a_server_with_another_key_is_refused() {
    let Some(openssl) = OpenSsl::find() else { return };
    let (_peer, mut socket) = openssl.serve();
    let config = tls::client_config(new_key().public_key(), Some(&new_key())).unwrap();
    let mut connection = ClientConnection::new(config, tls::no_name()).unwrap();
    let error = connection.complete_io(&mut socket).unwrap_err().downcast().unwrap();
    assert!(matches!(error, rustls::Error::InvalidCertificate(_)), "{error}");
}

struct OpenSsl {
    program: PathBuf,
    folder: TempDir,
    key: PublicKey,
}

impl OpenSsl {
    fn find() -> Option<Self> {
        let Some(program) = std::env::var_os("CHISU_TEST_OPENSSL").map(PathBuf::from) else {
            assert!(std::env::var("CI").as_deref() != Ok("true"), "CHISU_TEST_OPENSSL is not set");
            let note = "*** NOT TESTED: the link against OpenSSL; run scripts/test ***";
            return writeln!(std::io::stderr(), "{note}").ok().and(None);
        };
        let folder = TempDir::new().unwrap();
        let run = |args: &str| {
            let output = Command::new(&program).current_dir(&folder).args(args.split(' ')).output();
            let output = output.unwrap();
            assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
            output.stdout
        };
        run("genpkey -algorithm SM2 -out key.pem");
        // OpenSSL wants a certificate even to send only its key.
        run("req -x509 -key key.pem -sm3 -subj /CN=peer -out cert.pem");
        let key = tls::decode_public_key(&run("pkey -in key.pem -pubout -outform DER")).unwrap();
        Some(Self { program, folder, key })
    }

    fn start(&self, role: &str) -> Peer {
        let mut command = Command::new(&self.program);
        command.current_dir(&self.folder).args(role.split(' ')).args(SETTINGS.split(' '));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn().unwrap();
        Peer { output: BufReader::new(child.stdout.take().unwrap()), child }
    }

    fn serve(&self) -> (Peer, TcpStream) {
        let mut peer = self.start("s_server -accept 127.0.0.1:0 -Verify 1");
        let address = peer.line_after("ACCEPT ");
        (peer, patient(TcpStream::connect(address).unwrap()))
    }
}

struct Peer {
    child: Child,
    output: BufReader<std::process::ChildStdout>,
}

impl Peer {
    /// Sends several records each way.
    fn talk_with(&mut self, stream: &mut (impl std::io::Read + Write)) {
        let text = "尺素".repeat(6000);
        writeln!(stream, "from Chisu: {text}").unwrap();
        assert!(self.line_after("from Chisu: ") == text);

        let text = "0123456789".repeat(3000);
        writeln!(self.child.stdin.as_mut().unwrap(), "{text}").unwrap();
        assert!(BufReader::new(stream).lines().next().unwrap().unwrap() == text);
    }

    fn line_after(&mut self, prefix: &str) -> String {
        let mut lines = (&mut self.output).lines().map(Result::unwrap);
        lines.find_map(|line| line.strip_prefix(prefix).map(Into::into)).unwrap()
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).unwrap();
    }
}

fn new_key() -> SecretKey {
    SecretKey::generate(&mut Random::system())
}

fn patient(socket: TcpStream) -> TcpStream {
    socket.set_read_timeout(Some(Duration::from_mins(1))).unwrap();
    socket
}

const SETTINGS: &str = "-tls1_3 -ciphersuites TLS_SM4_GCM_SM3 -sigalgs sm2sig_sm3 \
    -groups curveSM2MLKEM768 -enable_server_rpk -enable_client_rpk -alpn h2 \
    -key key.pem -cert cert.pem";
