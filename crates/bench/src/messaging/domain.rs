//! A throw-away domain of `chisu` processes, in which Alice and Bob have joined.

use std::io::{BufRead, BufReader, Lines};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

use anyhow::{Context, ensure};
use chisu_client::{Client, Options};
use tempfile::TempDir;

pub struct Domain {
    relay: Option<Running>,
    program: PathBuf,
    pub folder: TempDir,
}

impl Domain {
    pub fn found(program: &Path) -> anyhow::Result<Self> {
        let program = program.canonicalize().with_context(|| {
            format!("cannot find {}; build it, or name it with --chisu", program.display())
        })?;
        let mut domain = Self { relay: None, program, folder: TempDir::new()? };
        let serve = "serve --data relay --domain example.org --listen 127.0.0.1:0";
        let relay = domain.relay.insert(Running::start(&mut domain.command(serve))?);
        relay.lines.next().context("the relay did not start")??;
        for name in ["alice", "bob"] {
            let link = domain.output(&format!("admin --data relay invite {name}"))?;
            domain.output(&format!("--home {name} join {}", link.trim()))?;
        }
        Ok(domain)
    }

    pub fn command(&self, args: &str) -> Command {
        let mut command = Command::new(&self.program);
        command.current_dir(&self.folder).args(args.split(' ')).env("CHISU_PASSPHRASE", PASSPHRASE);
        command
    }

    pub fn output(&self, args: &str) -> anyhow::Result<String> {
        let output = self.command(args).stderr(Stdio::inherit()).output()?;
        ensure!(output.status.success(), "`chisu` ended with {}", output.status);
        Ok(String::from_utf8(output.stdout)?)
    }

    pub fn open(&self, name: &str) -> anyhow::Result<Client> {
        Ok(Client::open(&self.folder.path().join(name), PASSPHRASE, Options::default())?)
    }
}

/// A process that is stopped when this is dropped.
pub struct Running {
    pub lines: Lines<BufReader<ChildStdout>>,
    child: Child,
}

impl Running {
    pub fn start(command: &mut Command) -> anyhow::Result<Self> {
        let mut child = command.stdout(Stdio::piped()).spawn()?;
        let lines = BufReader::new(child.stdout.take().context("no output")?).lines();
        Ok(Self { lines, child })
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).ok();
    }
}

const PASSPHRASE: &str = "a throw-away domain";
