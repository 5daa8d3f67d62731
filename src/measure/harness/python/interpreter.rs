//! The user's Python, as a child process that runs one file. Its side is `convscope_main.py`.

use std::cell::RefCell;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::compute::backend::BackendError;
use crate::compute::plan::PythonCall;

const SCRIPTS: [(&str, &str); 5] = [
    ("convscope_main.py", include_str!("convscope_main.py")),
    ("convscope_counters.py", include_str!("convscope_counters.py")),
    ("convscope_execution.py", include_str!("convscope_execution.py")),
    ("convscope_layer.py", include_str!("convscope_layer.py")),
    ("convscope_memory.py", include_str!("convscope_memory.py")),
];
/// Importing PyTorch takes seconds, so this many processes wait for another problem. Each holds some GPU memory.
const MOST_IDLE: usize = 4;

pub struct Interpreter {
    call: PythonCall,
    child: Child,
    replies: BufReader<ChildStdout>,
    /// False once the file has failed, which may have spoilt the process.
    is_sound: bool,
    /// Holds the scripts and a copy of the file, since Triton reads a kernel's source from the disk.
    _folder: TempDir,
}

#[derive(Default)]
pub struct Interpreters(RefCell<Vec<Interpreter>>);

impl Interpreters {
    /// Python imports a module only once, so a process is not used again after the file's neighbours were edited.
    pub fn take(&self, call: &PythonCall) -> Result<Interpreter, BackendError> {
        let is_its = |idle: &mut Interpreter| {
            (&idle.call.file, &idle.call.text, &idle.call.folder) == (&call.file, &call.text, &call.folder)
        };
        let is_current = |idle: &mut Interpreter| {
            call.folder.as_ref().is_none_or(|folder| {
                let reply = idle.ask::<Value>("is_stale", json!({ "folder": folder.to_string_lossy() }), &[]);
                reply.is_ok_and(|(reply, _)| reply["is_stale"] == false)
            })
        };
        let mut idle = self.0.borrow_mut().extract_if(.., is_its).next();
        idle.take_if(is_current).map_or_else(|| Interpreter::start(call), Ok)
    }

    pub fn give_back(&self, mut interpreter: Interpreter) {
        let mut unload =
            || interpreter.is_sound.then(|| interpreter.ask::<Value>("unload", json!({}), &[]).ok())?;
        if unload().is_some_and(|(reply, _)| reply["is_reusable"] == true) {
            let mut idle = self.0.borrow_mut();
            idle.insert(0, interpreter);
            idle.truncate(MOST_IDLE);
        }
    }
}

impl Interpreter {
    fn start(call: &PythonCall) -> Result<Self, BackendError> {
        let write_files = || -> io::Result<_> {
            let folder = tempfile::tempdir()?;
            SCRIPTS.iter().try_for_each(|(name, text)| std::fs::write(folder.path().join(name), text))?;
            // In a folder of its own it cannot be imported in place of a module of the same name.
            let name = std::path::Path::new(&call.file).with_extension("py");
            let file = folder.path().join("file").join(name.file_name().unwrap_or_default());
            std::fs::create_dir(folder.path().join("file"))?;
            std::fs::write(&file, &*call.text).map(|()| (folder, file))
        };
        let (folder, file) = write_files().map_err(|error| {
            BackendError::Unavailable(format!("cannot write to the temporary folder: {error}"))
        })?;
        let python =
            std::env::var_os("CONVSCOPE_PYTHON").filter(|it| !it.is_empty()).unwrap_or("python3".into());
        let mut command = Command::new(&python);
        command.arg(folder.path().join(SCRIPTS[0].0)).arg(file).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn().map_err(|error| {
            BackendError::Unsupported(format!(
                "needs Python with PyTorch, and '{}' did not start ({error}): install it, or set CONVSCOPE_PYTHON",
                python.display()
            ))
        })?;
        let replies = BufReader::new(child.stdout.take().expect("it is piped"));
        let mut interpreter = Self { call: call.clone(), child, replies, is_sound: true, _folder: folder };
        interpreter.receive::<Value>().map(|_| interpreter)
    }

    /// Calls a method of `Layer` in `convscope_layer.py`, with these keywords.
    pub fn ask<T: DeserializeOwned>(
        &mut self,
        call: &str,
        mut keywords: Value,
        payload: &[u8],
    ) -> Result<(T, Vec<u8>), BackendError> {
        (keywords["call"], keywords["bytes"]) = (call.into(), payload.len().into());
        let requests = self.child.stdin.as_mut().expect("it is piped");
        // If the process has died, reading tells how.
        let _ =
            requests.write_all(format!("{keywords}\n").as_bytes()).and_then(|()| requests.write_all(payload));
        self.receive()
    }

    fn receive<T: DeserializeOwned>(&mut self) -> Result<(T, Vec<u8>), BackendError> {
        self.is_sound = false;
        let Some((reply, payload)) = self.read_message() else {
            let status =
                self.child.wait().map_or_else(|error| error.to_string(), |status| status.to_string());
            return Err(BackendError::Unavailable(format!(
                "Python ended while it ran {} ({status})",
                self.call.file
            )));
        };
        let text = |key: &str| reply[key].as_str().map(str::to_owned);
        let error = (text("failed").map(BackendError::Unavailable))
            .or(text("wrong").map(BackendError::Unverified))
            .or(text("unsupported").map(BackendError::Unsupported));
        self.is_sound = error.is_none();
        let understood =
            |error| BackendError::Unavailable(format!("Python's answer was not understood: {error}"));
        error.map_or_else(|| Ok((serde_json::from_value(reply).map_err(understood)?, payload)), Err)
    }

    /// Skips what a wrapper or a start-up file has printed before the script took the output for itself.
    fn read_message(&mut self) -> Option<(Value, Vec<u8>)> {
        let mut lines = self.replies.by_ref().split(b'\n').map_while(Result::ok);
        let reply = lines
            .find_map(|line| serde_json::from_slice::<Value>(&line).ok().filter(|it| it["bytes"].is_u64()))?;
        let mut payload = vec![0; reply["bytes"].as_u64()? as usize];
        self.replies.read_exact(&mut payload).ok().map(|()| (reply, payload))
    }
}

impl Drop for Interpreter {
    fn drop(&mut self) {
        // These fail only if it has ended already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
