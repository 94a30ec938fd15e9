//! `app`: the chat window. This process keeps the keys, and serves a page on loopback that shows
//! what the SDK says.

mod api;
mod calls;
mod events;
mod failure;
mod guard;
mod launch;
mod people;
mod preferences;
mod server;
mod session;
mod state;
mod sync;
mod transfer;
mod views;

use std::io::{self, Write};
use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;

use anyhow::Context;

use self::launch::Launch;
use crate::terminal;

#[derive(clap::Args)]
pub struct Args {
    /// The loopback address to serve the window on [default: 127.0.0.1 and a new port]
    #[arg(long, value_name = "HOST:PORT", value_parser = loopback)]
    listen: Option<SocketAddr>,
    /// Print the window's address, and do not open a browser
    #[arg(long)]
    no_open: bool,
    /// Print the API's TypeScript types, and exit
    #[arg(long, hide = true)]
    types: bool,
}

/// An app that is being served.
pub struct Running {
    launch: Launch,
    server: server::Server,
}

pub fn run(args: &Args, home: Option<PathBuf>) -> anyhow::Result<()> {
    if args.types {
        return Ok(io::stdout().write_all(calls::all().typescript().as_bytes())?);
    }
    let home = home.or_else(|| Some(std::env::home_dir()?.join(".chisu")));
    let home = home.context("cannot find your home folder; name one with --home or CHISU_HOME")?;
    let launch = Launch::claim(&home)?;
    if !launch.is_first() {
        terminal::say("the app is running already for this home");
        return launch.show(!args.no_open);
    }
    let running = Running::serve(launch, args.listen, None)?;
    running.launch.show(!args.no_open)?;
    running.wait()
}

impl Running {
    /// Serves a home that is unlocked from the start.
    pub fn unlocked(home: &std::path::Path, passphrase: &str) -> anyhow::Result<Self> {
        Self::serve(Launch::claim(home)?, None, Some(passphrase))
    }

    fn serve(
        launch: Launch,
        listen: Option<SocketAddr>,
        passphrase: Option<&str>,
    ) -> anyhow::Result<Self> {
        // A new port is a new origin, on which nothing that used the port before has left a script.
        let listen = listen.unwrap_or((Ipv4Addr::LOCALHOST, 0).into());
        let listener = std::net::TcpListener::bind(listen)
            .with_context(|| format!("cannot listen on {listen}; choose another with --listen"))?;
        let app = state::App::new(launch.home(), listener.local_addr()?)?;
        let mut address = format!("{}/#{}", app.origin, app.token.reveal());
        if let Some(passphrase) = passphrase {
            let session = app
                .enter(|options| Ok(chisu_client::Client::open(&app.home, passphrase, options)?))?;
            address = format!("{address}.{}", session.key.reveal());
        }
        launch.publish(&address)?;
        Ok(Self { launch, server: server::Server::start(app, listener)? })
    }

    /// The window's address, with its token.
    pub fn address(&self) -> anyhow::Result<String> {
        self.launch.address()
    }

    pub fn open_window(&self) {
        self.launch.open_window();
    }

    /// Blocks until somebody quits in the window.
    pub fn wait(self) -> anyhow::Result<()> {
        self.server.wait()
    }
}

fn loopback(text: &str) -> Result<SocketAddr, &'static str> {
    let address = text.replacen("localhost:", "127.0.0.1:", 1).parse::<SocketAddr>().ok();
    // A browser leaves port 80 out of the Host and the Origin.
    address.filter(|address| address.ip().is_loopback() && address.port() != 80).ok_or(
        "the window is not encrypted, so give a loopback address and a high port, such as 127.0.0.1:7444",
    )
}
