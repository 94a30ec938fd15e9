//! The paper's platform: Bouncy Castle on Java. `Lu.java` takes one job a line.

use std::io::Write;
use std::process::{ChildStdin, Command, Stdio};

use anyhow::{Context, ensure};
use tempfile::TempDir;

use super::{Job, Platform, digest_of_abc};
use crate::domain::Running;
use crate::papers::Args;

pub struct Java {
    jobs: ChildStdin,
    process: Running,
    versions: String,
    _source: TempDir,
}

impl Java {
    pub fn start(args: &Args) -> anyhow::Result<Self> {
        let jar = &args.bouncycastle;
        ensure!(
            jar.exists(),
            "{} is missing; install libbcprov-java, or use --bouncycastle",
            jar.display()
        );
        let folder = TempDir::new()?;
        let source = folder.path().join("Lu.java");
        std::fs::write(&source, include_str!("Lu.java"))?;
        let mut command = Command::new("java");
        command
            .args(["-XX:-UseAES", "-XX:-UseSHA", "-XX:+UseSerialGC", "-cp"])
            .arg(jar)
            .arg(source);
        let mut process = Running::start(command.stdin(Stdio::piped()))
            .context("cannot run java; install a JDK")?;
        let versions =
            process.lines.next().context("Java did not start; it needs a whole JDK")??;
        let jobs = process.child.stdin.take().context("no input")?;
        Ok(Self { jobs, process, versions, _source: folder })
    }
}

impl Platform for Java {
    fn describe(&self) -> (&'static str, String) {
        ("Lu: as the paper ran it", format!("{}, without AES-NI and SHA-NI.", self.versions))
    }

    fn samples(&mut self, job: Job) -> anyhow::Result<Vec<f64>> {
        let Job { algorithm, action, bytes, iterations, rounds } = job;
        let abc = digest_of_abc(algorithm);
        writeln!(self.jobs, "{algorithm} {action} {bytes} {iterations} {rounds} {abc}")?;
        let answer = self.process.lines.next().context("Java stopped")??;
        Ok(answer.split_whitespace().map(str::parse).collect::<Result<_, _>>()?)
    }
}
