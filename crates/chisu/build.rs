//! Builds the app's page with npm. It works on a copy in `OUT_DIR`, so the source tree stays clean.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if env::var_os("CARGO_FEATURE_APP").is_some()
        && let Err(error) = build()
    {
        println!("cargo::error=cannot build the app: {error}");
        println!("cargo::error=to build Chisu without its app, add --no-default-features");
    }
}

fn build() -> io::Result<()> {
    let out = PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default()).join("app");
    fs::create_dir_all(&out)?;
    for name in SOURCES {
        println!("cargo::rerun-if-changed=app/{name}");
        copy(&Path::new("app").join(name), &out.join(name))?;
    }
    // It lies in the folder that `npm ci` empties, so an install that was cut short leaves none.
    let (lock, installed) =
        (fs::read(out.join("package-lock.json"))?, out.join("node_modules/.installed"));
    if fs::read(&installed).ok().as_ref() != Some(&lock) {
        npm(
            &out,
            &[
                "ci",
                "--omit=dev",
                "--ignore-scripts",
                "--engine-strict",
                "--prefer-offline",
                "--no-audit",
            ],
        )?;
        fs::write(installed, lock)?;
    }
    npm(&out, &["run", "build"])
}

/// Replaces `to`, so that a deleted source does not linger.
fn copy(from: &Path, to: &Path) -> io::Result<()> {
    if !from.is_dir() {
        return fs::copy(from, to).map(drop);
    }
    if to.exists() {
        fs::remove_dir_all(to)?;
    }
    fs::create_dir(to)?;
    fs::read_dir(from)?.try_for_each(|entry| {
        let name = entry?.file_name();
        copy(&from.join(&name), &to.join(&name))
    })
}

fn npm(folder: &Path, args: &[&str]) -> io::Result<()> {
    let program = if cfg!(windows) { "npm.cmd" } else { "npm" };
    // Cargo reads this script's standard output as instructions.
    match Command::new(program).args(args).current_dir(folder).stdout(io::stderr()).status() {
        Ok(status) if status.success() => Ok(()),
        Ok(_) => Err(io::Error::other(format!(
            "`npm {}` failed; it needs {NODE} and the npm registry, and `cargo build -vv` shows what it said",
            args[0]
        ))),
        Err(error) => Err(io::Error::other(format!("npm does not run ({error}); install {NODE}"))),
    }
}

const SOURCES: [&str; 7] = [
    "package.json",
    "package-lock.json",
    "tsconfig.json",
    "vite.config.ts",
    "index.html",
    "public",
    "src",
];

const NODE: &str = "Node.js 20.19, or 22.12 or later";
