//! The side that starts a worker and asks it for runs.

use std::io::{self, BufRead, BufReader, Lines, PipeReader, PipeWriter};
use std::process::{Child, Command};
use std::sync::{Arc, Mutex, PoisonError};

use super::{Job, Machine, Reply, Request, Target, send};
use crate::profile::{Run, Status};

/// Starts a worker on these ends of its two pipes, and returns its process if it has one.
pub type Launcher = fn(PipeReader, PipeWriter) -> io::Result<Option<Child>>;

/// A worker that is started anew whenever it has ended.
pub struct Worker {
    pub machine: Machine,
    launcher: Launcher,
    target: Target,
    stopper: Stopper,
    connection: Option<Connection>,
}

impl Worker {
    /// This program again, as `convscope worker`.
    pub const CHILD: Launcher = |requests, replies| {
        Command::new(std::env::current_exe()?)
            .args(["worker", "--attached"])
            .stdin(requests)
            .stdout(replies)
            .spawn()
            .map(Some)
    };

    /// A thread, for tests whose executable is not the program.
    #[cfg(test)]
    pub const THREAD: Launcher = |requests, mut replies| {
        let lines = BufReader::new(requests).lines().map_while(Result::ok);
        std::thread::spawn(move || super::serve(lines, &mut replies, &crate::cache::Cache::default()));
        Ok(None)
    };

    pub fn start(launcher: Launcher, target: Target, stopper: Stopper) -> Result<Self, String> {
        let (connection, machine) = Connection::open(launcher, &target, &stopper)?;
        let target = Target { renews_ceilings: false, ..target };
        Ok(Self { machine, launcher, target, stopper, connection: Some(connection) })
    }

    /// A worker that dies gives a failed run.
    pub fn profile(&mut self, job: &Job, progress: &mut dyn FnMut(String)) -> Run {
        self.ask(job, progress).unwrap_or_else(|cause| {
            let Machine { device, ceilings, .. } = &self.machine;
            let run =
                Run::unmeasured(&job.problem, &job.selection, device, &job.settings, Status::Failed(cause));
            Run { ceilings: Some(*ceilings), ..run }
        })
    }

    fn ask(&mut self, job: &Job, progress: &mut dyn FnMut(String)) -> Result<Run, String> {
        let mut connection = match self.connection.take().filter(|_| !self.stopper.has_stopped()) {
            Some(connection) => connection,
            None => Connection::open(self.launcher, &self.target, &self.stopper)?.0,
        };
        match connection.ask(&Request::Profile(Box::new(job.clone())), &self.stopper, progress)? {
            Reply::Finished { run, is_last } => {
                self.connection = (!is_last).then_some(connection);
                Ok(*run)
            }
            other => Err(unexpected(other)),
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.stopper.stop();
    }
}

struct Connection {
    requests: PipeWriter,
    replies: Lines<BufReader<PipeReader>>,
}

impl Connection {
    fn open(launcher: Launcher, target: &Target, stopper: &Stopper) -> Result<(Self, Machine), String> {
        stopper.stop();
        let launch = || {
            let ((their_input, requests), (replies, their_output)) = (io::pipe()?, io::pipe()?);
            *stopper.process() = Process::Running(launcher(their_input, their_output)?);
            Ok(Self { requests, replies: BufReader::new(replies).lines() })
        };
        let mut connection =
            launch().map_err(|error: io::Error| format!("could not start a worker: {error}"))?;
        match connection.ask(&Request::Open(target.clone()), stopper, &mut drop)? {
            Reply::Opened(machine) => Ok((connection, machine)),
            other => {
                stopper.stop();
                Err(unexpected(other))
            }
        }
    }

    /// The first reply that is not progress.
    fn ask(
        &mut self,
        request: &Request,
        stopper: &Stopper,
        progress: &mut dyn FnMut(String),
    ) -> Result<Reply, String> {
        match send(&mut self.requests, request) {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                return Err(format!("could not ask the worker: {error}"));
            }
            _ => {}
        }
        // A line that is no reply is a kernel's printf.
        for line in self.replies.by_ref().map_while(Result::ok) {
            match serde_json::from_str(&line) {
                Ok(Reply::Progress(text)) => progress(text),
                Ok(reply) => return Ok(reply),
                Err(_) => eprintln!("{line}"),
            }
        }
        Err(match stopper.stop() {
            Some(status) => format!("the worker ended without an answer ({status})"),
            None => "the worker was stopped".to_owned(),
        })
    }
}

fn unexpected(reply: Reply) -> String {
    match reply {
        Reply::Refused(cause) => cause,
        other => format!("the worker answered out of turn: {other:?}"),
    }
}

/// Ends a worker's process from any thread.
#[derive(Clone, Default)]
pub struct Stopper(Arc<Mutex<Process>>);

#[derive(Default)]
enum Process {
    #[default]
    Stopped,
    Running(Option<Child>),
}

impl Stopper {
    /// How the process ended, if there was one.
    pub fn stop(&self) -> Option<std::process::ExitStatus> {
        let Process::Running(Some(mut child)) = std::mem::take(&mut *self.process()) else { return None };
        // It may have ended already.
        let _ = child.kill();
        child.wait().ok()
    }

    fn has_stopped(&self) -> bool {
        matches!(*self.process(), Process::Stopped)
    }

    fn process(&self) -> std::sync::MutexGuard<'_, Process> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicBool, Ordering};

    use super::*;
    use crate::algorithms::Selection;
    use crate::device::DeviceChoice;

    #[test]
    fn a_worker_that_dies_fails_one_run_and_is_replaced() {
        static IS_FIRST: AtomicBool = AtomicBool::new(true);
        let dies_once: Launcher = |requests, mut replies| {
            let answered = if IS_FIRST.swap(false, Ordering::Relaxed) { 1 } else { usize::MAX };
            let lines = BufReader::new(requests).lines().map_while(Result::ok).take(answered);
            std::thread::spawn(move || crate::worker::serve(lines, &mut replies, &Default::default()));
            Ok(None)
        };
        let target = Target { device: DeviceChoice::Cpu, ..Target::default() };
        let mut worker = Worker::start(dies_once, target, Stopper::default()).unwrap();
        let selection = Selection::with_defaults("wt-onepass");
        let job = Job { problem: "wtconv 1x1x8x8".parse().unwrap(), selection, settings: Default::default() };
        assert_eq!([(); 2].map(|()| worker.profile(&job, &mut drop).status.name()), ["failed", "ok"]);
    }
}
