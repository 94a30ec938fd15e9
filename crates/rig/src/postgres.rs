//! A throw-away PostgreSQL server, with its default settings.

use std::fs::{self, File};
use std::io::{self, Write};
use std::net::SocketAddr;
use std::os::unix::fs::{MetadataExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use tempfile::TempDir;

/// It ends when it is dropped, or when this process does.
pub struct Postgres {
    programs: PathBuf,
    address: SocketAddr,
    user: Option<u32>,
    /// A shell, which stops the server when its input closes.
    keeper: Option<Child>,
    databases: AtomicUsize,
    folder: TempDir,
}

impl Postgres {
    /// Starts the server in the folder that `CHISU_TEST_POSTGRES` names. Without that variable it
    /// says that nothing is tested, or in CI, fails.
    pub fn for_test() -> anyhow::Result<Option<Self>> {
        let Some(programs) = std::env::var_os("CHISU_TEST_POSTGRES") else {
            ensure!(std::env::var("CI").as_deref() != Ok("true"), "CHISU_TEST_POSTGRES is not set");
            writeln!(io::stderr(), "*** NOT TESTED: PostgreSQL; run scripts/test ***")?;
            return Ok(None);
        };
        let mut server = Self::create(programs.as_ref())?;
        server.start("").map(|()| Some(server))
    }

    /// A new server that is not running. `programs` is the folder with `initdb` in it.
    pub fn create(programs: &Path) -> anyhow::Result<Self> {
        let server = Self::empty(programs)?;
        let settings = ["-U", "chisu", "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync"];
        server.run("initdb", &[&["-D", "data"], &settings[..]].concat()).map(|_| server)
    }

    /// Starts it under `wrapper`, which is a command or nothing, and waits until it answers.
    pub fn start(&mut self, wrapper: &str) -> anyhow::Result<()> {
        self.crash();
        let log = self.folder.path().join("log");
        let mut shell = self.command("sh".as_ref());
        shell.args(["-c", r#""$@" & read -r _; kill -QUIT $!; wait"#, "sh"]);
        shell.args(wrapper.split_whitespace()).arg(self.programs.join("postgres"));
        shell.args(["-D", "data", "-k", "", "-h", &self.address.ip().to_string()]);
        self.keeper = Some(shell.stdin(Stdio::piped()).stderr(File::create(&log)?).spawn()?);
        let is_ready = self.await_true("SELECT true");
        is_ready.with_context(|| fs::read_to_string(log).unwrap_or_default())
    }

    /// Stops it with no checkpoint, so that the next start recovers from its log.
    pub fn crash(&mut self) {
        drop(self.keeper.take().map(|mut keeper| keeper.wait()));
    }

    /// Starts a copy of this server, without which no commit here ends from now on.
    pub fn synchronous_standby(&self) -> anyhow::Result<Self> {
        let (mut standby, from) = (Self::empty(&self.programs)?, url(&[self], "postgres"));
        standby.run("pg_basebackup", &["-D", "data", "-R", "-N", "-c", "fast", "-d", &from])?;
        standby.start("")?;
        self.sql("postgres", "ALTER SYSTEM SET synchronous_standby_names = '*'")?;
        self.sql("postgres", "SELECT pg_reload_conf()")?;
        self.await_true("SELECT sync_state = 'sync' FROM pg_stat_replication").map(|()| standby)
    }

    /// Makes a standby the primary.
    pub fn promote(&self) -> anyhow::Result<()> {
        self.sql("postgres", "SELECT pg_promote()").map(drop)
    }

    /// Makes an empty database, and returns its name.
    pub fn create_database(&self) -> anyhow::Result<String> {
        let name = format!("domain{}", self.databases.fetch_add(1, Ordering::Relaxed));
        self.sql("postgres", &format!("CREATE DATABASE {name}")).map(|_| name)
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The URL of a database on this server, or else on one of `standbys`.
    pub fn url(&self, database: &str, standbys: &[&Self]) -> String {
        url(&[&[self], standbys].concat(), database)
    }

    /// What `psql` prints for one statement.
    pub fn sql(&self, database: &str, statement: &str) -> anyhow::Result<String> {
        self.run("psql", &["-XAtq", "-d", &url(&[self], database), "-c", statement])
    }

    /// The process whose children do the work.
    pub fn id(&self) -> anyhow::Result<u32> {
        let text = fs::read_to_string(self.folder.path().join("data/postmaster.pid"))?;
        Ok(text.lines().next().unwrap_or_default().parse()?)
    }

    fn empty(programs: &Path) -> anyhow::Result<Self> {
        let (programs, folder) = (programs.into(), TempDir::with_prefix("chisu-postgres-")?);
        // PostgreSQL refuses to run as root.
        let user = (folder.path().metadata()?.uid() == 0).then_some(NOBODY);
        chown(&folder, user, user)?;
        let (address, databases) = (crate::own_address(), AtomicUsize::new(0));
        Ok(Self { programs, address, user, keeper: None, databases, folder })
    }

    fn await_true(&self, query: &str) -> anyhow::Result<()> {
        let start = Instant::now();
        while !self.sql("postgres", query).is_ok_and(|answer| answer == "t") {
            ensure!(start.elapsed() < Duration::from_mins(2), "PostgreSQL never passed {query}");
            std::thread::sleep(Duration::from_millis(50));
        }
        Ok(())
    }

    fn run(&self, name: &str, args: &[&str]) -> anyhow::Result<String> {
        let program = self.programs.join(name);
        let output = self.command(&program).args(args).output();
        let output = output.with_context(|| format!("cannot run {}", program.display()))?;
        ensure!(output.status.success(), "{name}: {}", String::from_utf8_lossy(&output.stderr));
        Ok(String::from_utf8(output.stdout)?.trim_end().into())
    }

    fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.env_clear().env("PATH", "/usr/bin:/bin").env("HOME", self.folder.path());
        command.env("PGPORT", self.address.port().to_string()).current_dir(&self.folder);
        if let Some(user) = self.user {
            command.uid(user).gid(user);
        }
        command
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.crash();
    }
}

fn url(servers: &[&Postgres], database: &str) -> String {
    let hosts: Vec<_> = servers.iter().map(|server| server.address.to_string()).collect();
    format!("postgres://chisu@{}/{database}", hosts.join(","))
}

const NOBODY: u32 = 65_534;
