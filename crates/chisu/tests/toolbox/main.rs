//! The toolbox, as its users run it.
#![cfg(test)]

mod files;
mod interop;
mod manual;
mod peers;
mod sealed;
mod sm2;
mod sm3;
mod sm4;
#[cfg(target_os = "linux")]
mod terminal;

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

/// The passphrase of every sample.
const PASSPHRASE: &str = "correct horse";

/// A folder to work in, with a copy of the samples.
struct Desk(tempfile::TempDir);

impl Desk {
    fn new() -> Self {
        let desk = Self(tempfile::tempdir().unwrap());
        let home = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/toolbox");
        for folder in ["interop", "fixtures"] {
            for sample in fs::read_dir(home.join(folder)).unwrap().map(Result::unwrap) {
                fs::write(desk.0.path().join(sample.file_name()), fs::read(sample.path()).unwrap())
                    .unwrap();
            }
        }
        desk
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path(name), content).unwrap();
    }

    /// Any program, with the words of `line` as its arguments.
    fn program(&self, program: impl AsRef<std::ffi::OsStr>, line: &str) -> Command {
        let mut command = Command::new(program);
        command
            .args(line.split_whitespace())
            .current_dir(&self.0)
            .env("CHISU_PASSPHRASE", PASSPHRASE);
        command
    }

    fn command(&self, line: &str) -> Command {
        self.program(env!("CARGO_BIN_EXE_chisu"), line)
    }

    #[track_caller]
    fn pipe(&self, line: &str, input: &[u8]) -> Vec<u8> {
        succeeds(&mut self.command(line), input)
    }

    #[track_caller]
    fn run(&self, line: &str) -> Vec<u8> {
        self.pipe(line, &[])
    }

    /// Expects this exit code and these words, and nothing on standard output.
    #[track_caller]
    fn refuses(&self, line: &str, code: i32, words: &str) {
        let output = feed(&mut self.command(line), &[]);
        let said = String::from_utf8_lossy(&output.stderr);
        assert_eq!((output.status.code(), output.stdout.len()), (Some(code), 0), "{line}: {said}");
        assert!(said.contains(words), "{line}: {said}");
    }
}

fn feed(command: &mut Command, input: &[u8]) -> Output {
    let command = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    std::thread::scope(|scope| {
        scope.spawn(move || stdin.write_all(input));
        child.wait_with_output().unwrap()
    })
}

#[track_caller]
fn succeeds(command: &mut Command, input: &[u8]) -> Vec<u8> {
    let output = feed(command, input);
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

fn noise(len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    StdRng::seed_from_u64(len as u64).fill_bytes(&mut bytes);
    bytes
}
