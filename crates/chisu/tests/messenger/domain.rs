//! A relay process, and commands run beside it.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use chisu_client::{Client, Options};
use chisu_core::passphrase::Cost;
use chisu_rig::Wiretap;
use serde_json::Value;
use tempfile::TempDir;

pub const PASSPHRASE: &str = "correct horse battery";

pub struct Domain {
    pub relay: Option<Running>,
    pub address: String,
    pub name: &'static str,
    /// PostgreSQL's URL, or nothing.
    pub database: String,
    folder: TempDir,
}

impl Domain {
    /// A folder with no relay yet.
    pub fn empty() -> Self {
        let (address, folder) = (chisu_rig::own_address().to_string(), TempDir::new().unwrap());
        Self { relay: None, address, name: "example.org", database: String::new(), folder }
    }

    /// A new relay, which devices reach through a wiretap.
    pub fn tapped() -> (Self, Arc<Wiretap>) {
        let (mut domain, wire) = (Self::empty(), Wiretap::new().unwrap());
        domain.start(&["--advertise", &wire.address().to_string()]);
        wire.lead_to(&domain.address);
        (domain, wire)
    }

    pub fn with(people: &[&str]) -> Self {
        let mut domain = Self::empty();
        domain.start(&[]);
        people.iter().for_each(|name| domain.enrol(name));
        domain
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Starts the relay on its last address, and waits until it is ready.
    pub fn start(&mut self, more: &[&str]) {
        self.relay = None;
        self.relay = Some(self.node("relay", &self.address, more));
    }

    /// Starts a relay on the folder `data`, and waits until it is ready.
    pub fn node(&self, data: &str, address: &str, more: &[&str]) -> Running {
        let path = self.path(&format!("{data}.log"));
        let log = File::options().create(true).append(true).open(&path).unwrap();
        let args = ["serve", "--data", data, "--domain", self.name, "--listen", address];
        let mut relay = Running::start(self.command("", &args).args(more).stderr(log));
        let mut ready = String::new();
        BufReader::new(relay.0.stdout.as_mut().unwrap()).read_line(&mut ready).unwrap();
        let log = fs::read_to_string(path).unwrap();
        assert_eq!(ready, format!("listening on {address}\n"), "{log}");
        relay
    }

    pub fn invite(&self, name: &str) -> String {
        self.admin(&["invite", name]).ok().trim_end().into()
    }

    pub fn admin(&self, args: &[&str]) -> Outcome {
        self.run("", &[&["admin", "--data", "relay"], args].concat())
    }

    /// Joins with a vault that unlocks at once, so that commands spend their time on the real work.
    pub fn enrol(&self, name: &str) {
        self.enrol_with(name, &self.invite(name));
    }

    pub fn enrol_with(&self, home: &str, link: &str) -> String {
        let passphrase_cost = Cost { memory_kib: 8, passes: 1, lanes: 1 };
        let options = Options { passphrase_cost, ..Options::default() };
        let client = Client::join(&self.path(home), &link.parse().unwrap(), PASSPHRASE, options);
        client.unwrap().device_id().to_string()
    }

    /// Runs `device link` on `primary` while `join` uses the link, which must be all that it prints.
    pub fn link_by<T>(&self, primary: &str, join: impl FnOnce(&str) -> T) -> T {
        let mut waiting = Running::start(&mut self.command(primary, &["device", "link"]));
        let mut lines = BufReader::new(waiting.0.stdout.take().unwrap()).lines();
        let joined = join(&lines.next().unwrap().unwrap());
        let notes = std::io::read_to_string(waiting.0.stderr.take().unwrap()).unwrap();
        assert!(waiting.0.wait().unwrap().success() && lines.next().is_none(), "{notes}");
        joined
    }

    /// Returns the new device's id.
    pub fn link(&self, primary: &str, home: &str) -> String {
        self.link_by(primary, |link| self.enrol_with(home, link))
    }

    /// Alice and Bob have a conversation, and nothing is in flight or unread.
    pub fn introduce(&self) {
        self.run("alice", &["send", "bob", "hello"]).ok();
        assert_eq!(self.recv("bob"), ["hello"]);
        self.run("alice", &["recv"]).ok();
    }

    /// Puts a copy of the folder `from` in place of `to`.
    pub fn copy(&self, from: &str, to: &str) {
        fs::remove_dir_all(self.path(to)).ok();
        let mut copy = Command::new("cp");
        assert!(
            copy.arg("-R").args([from, to]).current_dir(&self.folder).status().unwrap().success()
        );
    }

    pub fn command(&self, home: &str, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_chisu"));
        command.current_dir(&self.folder).args(args).env("CHISU_PASSPHRASE", PASSPHRASE);
        command.env("CHISU_HOME", self.path(home)).env("TZ", "UTC");
        command.env("CHISU_DATABASE", &self.database);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn run(&self, home: &str, args: &[&str]) -> Outcome {
        self.feed(home, args, b"")
    }

    pub fn feed(&self, home: &str, args: &[&str], input: &[u8]) -> Outcome {
        Outcome::of(&mut self.command(home, args), input)
    }

    /// The texts that `recv` prints.
    pub fn recv(&self, home: &str) -> Vec<String> {
        field(&self.run(home, &["recv", "--json"]).ok(), "text")
    }

    /// What a command prints with `--json`.
    #[track_caller]
    pub fn json(&self, home: &str, args: &[&str]) -> Vec<Value> {
        objects(&self.run(home, &[args, &["--json"]].concat()).ok())
    }

    /// Sends, and returns the message's id.
    #[track_caller]
    pub fn send(&self, home: &str, args: &[&str]) -> String {
        column(&self.json(home, &[&["send"], args].concat()), "id").remove(0)
    }

    /// The texts that `recv` prints, among whatever events.
    #[track_caller]
    pub fn news(&self, home: &str) -> Vec<String> {
        column(&self.json(home, &["recv"]), "text")
    }

    /// The texts of a conversation, among whatever events.
    #[track_caller]
    pub fn texts(&self, home: &str, with: &str) -> Vec<String> {
        column(&self.json(home, &["history", with]), "text")
    }

    /// One field of each line of a conversation.
    pub fn history(&self, home: &str, with: &str, name: &str) -> Vec<String> {
        field(&self.run(home, &["history", with, "--json"]).ok(), name)
    }
}

/// A field that every line of JSON must have.
pub fn field(lines: &str, name: &str) -> Vec<String> {
    let read = |line| Some(serde_json::from_str::<Value>(line).ok()?[name].as_str()?.to_owned());
    lines.lines().map(|line| read(line).unwrap_or_else(|| panic!("no {name} in {line}"))).collect()
}

pub fn objects(lines: &str) -> Vec<Value> {
    let objects: Vec<Value> =
        lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(objects.iter().all(|it| it.get("text").is_none() || it.get("event").is_none()));
    objects
}

/// A field of those objects that have it.
pub fn column(objects: &[Value], name: &str) -> Vec<String> {
    objects.iter().filter_map(|object| Some(object[name].as_str()?.to_owned())).collect()
}

/// The code that a command printed as its last line.
pub fn recovery_code(printed: &str) -> String {
    printed.lines().last().unwrap().strip_prefix("recovery code: ").unwrap().into()
}

/// The names in a folder, in order.
pub fn names_in(folder: &Path) -> Vec<String> {
    let files = fs::read_dir(folder).into_iter().flatten();
    let mut names: Vec<_> =
        files.map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

pub const NOTHING: [&str; 0] = [];

#[derive(Debug)]
pub struct Outcome {
    pub code: Option<i32>,
    pub out: String,
    pub err: String,
}

impl Outcome {
    pub fn of(command: &mut Command, input: &[u8]) -> Self {
        let mut child = command.spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        let output = std::thread::scope(|scope| {
            // A command that refuses its input stops reading it.
            scope.spawn(move || stdin.write_all(input).ok());
            child.wait_with_output().unwrap()
        });
        let [out, err] = [output.stdout, output.stderr].map(|b| String::from_utf8(b).unwrap());
        Self { code: output.status.code(), out, err }
    }

    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.code, Some(0), "{}", self.err);
        self.out
    }

    #[track_caller]
    pub fn fails(&self, code: i32, saying: &str) {
        assert!(self.code == Some(code) && self.err.contains(saying), "{self:?}");
    }
}

/// A process that gets SIGKILL when this is dropped.
pub struct Running(pub Child);

impl Running {
    pub fn start(command: &mut Command) -> Self {
        Self(command.spawn().unwrap())
    }

    pub fn signal(&self, name: &str) {
        let kill = format!("kill -{name} {}", self.0.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

/// Starts `recv --follow --json`, which appends to the file `output`.
pub fn follow(domain: &Domain, home: &str, output: &Path) -> Running {
    let output = File::options().create(true).append(true).open(output).unwrap();
    let mut command = domain.command(home, &["recv", "--follow", "--json"]);
    Running::start(command.stdout(output).stderr(Stdio::null()))
}

/// Waits until the file has `text` in it.
#[track_caller]
pub fn await_text(file: &Path, text: &str) {
    eventually(|| String::from_utf8_lossy(&fs::read(file).unwrap()).contains(text));
}

#[track_caller]
pub fn eventually(mut is_true: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_true() {
        assert!(start.elapsed() < Duration::from_mins(2), "it never came");
        std::thread::sleep(Duration::from_millis(10));
    }
}

pub fn numbered(prefix: &str, count: usize) -> Vec<String> {
    (0..count).map(|number| format!("{prefix} {number}")).collect()
}
