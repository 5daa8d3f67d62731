//! Running the program as a user does.

use std::process::Command;

use serde_json::Value;

/// An empty folder to run in, with a cache of its own and no GPU or display in sight.
pub struct Place(pub tempfile::TempDir);

pub struct Outcome {
    pub code: Option<i32>,
    pub output: String,
    pub messages: String,
}

impl Place {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_convscope"));
        command.args(arguments).current_dir(self.0.path());
        // Shared, so that the ceilings are measured once.
        command.env("CONVSCOPE_CACHE_DIR", env!("CARGO_TARGET_TMPDIR")).env("CUDA_VISIBLE_DEVICES", "");
        command.env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY");
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Outcome {
        outcome(&mut self.command(arguments))
    }

    pub fn json(&self, arguments: &[&str]) -> Vec<Value> {
        let outcome = self.run(&[arguments, &["--format", "json"]].concat());
        assert_eq!(outcome.code, Some(0), "{}", outcome.messages);
        serde_json::from_str(&outcome.output).unwrap()
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        std::fs::write(self.0.path().join(name), bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.0.path().join(name)).unwrap()
    }

    pub fn text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }
}

pub fn outcome(command: &mut Command) -> Outcome {
    let done = command.output().unwrap();
    let [output, messages] = [done.stdout, done.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Outcome { code: done.status.code(), output, messages }
}
