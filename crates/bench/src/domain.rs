//! A throw-away domain of `chisu` processes.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Lines};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

use anyhow::{Context, ensure};
use chisu_client::{Client, Options};
use tempfile::TempDir;

#[derive(clap::Args)]
pub struct Program {
    /// The command to run [default: the `chisu` beside this program]
    #[arg(long, value_name = "FILE")]
    chisu: Option<PathBuf>,
}

impl Program {
    pub fn path(&self) -> anyhow::Result<PathBuf> {
        let path = self.chisu.clone().unwrap_or(std::env::current_exe()?.with_file_name("chisu"));
        let missing =
            || format!("cannot find {}; build it, or name it with --chisu", path.display());
        path.canonicalize().with_context(missing)
    }
}

pub struct Domain {
    relay: Option<Running>,
    /// Where the relay listens.
    pub address: String,
    program: PathBuf,
    /// What `chisu` is run under, such as `taskset 1`.
    pub wrapper: &'static str,
    pub folder: TempDir,
}

impl Domain {
    pub fn found(program: &Program) -> anyhow::Result<Self> {
        let domain = Self::serve(program, "")?;
        domain.enrol("alice")?;
        domain.enrol("bob")?;
        Ok(domain)
    }

    /// A domain with nobody in it yet. `options` go to `serve`.
    pub fn serve(program: &Program, options: &str) -> anyhow::Result<Self> {
        let mut domain = Self::empty(program)?;
        domain.start(options).map(|_| domain)
    }

    pub fn empty(program: &Program) -> anyhow::Result<Self> {
        let (program, folder) = (program.path()?, TempDir::new()?);
        Ok(Self { relay: None, address: "127.0.0.1:0".into(), program, wrapper: "", folder })
    }

    /// Starts the relay afresh, at its last address. Returns its process id.
    pub fn start(&mut self, options: &str) -> anyhow::Result<u32> {
        self.relay = None;
        let mut serve = self.command("serve --data relay --domain example.org --listen");
        serve.arg(&self.address).args(options.split_whitespace());
        let log = self.folder.path().join("relay.log");
        let relay = self.relay.insert(Running::start(serve.stderr(File::create(&log)?))?);
        let ready = relay.lines.next();
        let ready = ready.with_context(|| fs::read_to_string(log).unwrap_or_default())??;
        self.address = ready.trim_start_matches("listening on ").into();
        Ok(relay.child.id())
    }

    pub fn enrol(&self, name: &str) -> anyhow::Result<()> {
        self.output(&format!("--home {name} join {}", self.invite(name)?)).map(drop)
    }

    pub fn invite(&self, name: &str) -> anyhow::Result<String> {
        self.output(&format!("admin --data relay invite {name}"))
    }

    pub fn command(&self, args: &str) -> Command {
        let mut words = self.wrapper.split_whitespace().map(Path::new).chain([&*self.program]);
        let mut command = Command::new(words.next().unwrap_or(&self.program));
        command.args(words).args(args.split_whitespace());
        command.current_dir(&self.folder).env("CHISU_PASSPHRASE", PASSPHRASE);
        command
    }

    pub fn output(&self, args: &str) -> anyhow::Result<String> {
        let output = self.command(args).stderr(Stdio::inherit()).output()?;
        ensure!(output.status.success(), "`chisu` ended with {}", output.status);
        Ok(String::from_utf8(output.stdout)?)
    }

    pub fn open(&self, name: &str, options: Options) -> anyhow::Result<Client> {
        Ok(Client::open(&self.folder.path().join(name), PASSPHRASE, options)?)
    }
}

/// A process that is stopped when this is dropped.
pub struct Running {
    pub lines: Lines<BufReader<ChildStdout>>,
    pub child: Child,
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

pub const PASSPHRASE: &str = "a throw-away domain";
