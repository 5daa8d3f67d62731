//! The worker's side.

use std::io::{self, Read, Write};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use super::protocol::{self, Machine, Reply, Request, SavedPlan, Target, VERSION, send};
use crate::cache::Cache;
use crate::compute::backend::{BackendError, cuda};
use crate::measure::harness;
use crate::measure::profile::{Job, Profiler, Update};

/// An unchanged progress message is sent again this often, as a sign of life.
const HEARTBEAT: Duration = Duration::from_millis(250);
/// The longest request lists the saved runs that `--resume` asks about.
const MOST_REQUEST_BYTES: u64 = 1 << 30;

/// Answers each line until the input ends or the device faults. If the other side has said hello and its end
/// of the input then closes, `orphaned` is called at once, on another thread.
pub fn serve(
    input: impl Read + Send + 'static,
    output: &mut dyn Write,
    cache: &Cache,
    orphaned: impl FnOnce() + Send + 'static,
) -> io::Result<()> {
    let ((sender, requests), cancelled) = (mpsc::sync_channel(1024), Arc::new(AtomicUsize::new(0)));
    let cancelled_before = cancelled.clone();
    std::thread::spawn(move || {
        let mut was_greeted = false;
        let lines = protocol::pieces(input, MOST_REQUEST_BYTES).filter(|line| !line.trim_ascii().is_empty());
        for (number, line) in lines.enumerate() {
            let request = serde_json::from_slice(&line);
            was_greeted |= matches!(request, Ok(Request::Hello));
            match request {
                Ok(Request::Cancel) => cancelled.store(number, Ordering::Relaxed),
                _ => drop(sender.send((number, request))),
            }
        }
        if was_greeted {
            orphaned();
        }
    });

    let mut server = Server { output, cache, profiler: None };
    for (number, request) in requests {
        let is_cancelled = || number < cancelled_before.load(Ordering::Relaxed);
        let reply = request.map_err(|error| format!("not a request: {error}"));
        let reply =
            reply.and_then(|request| server.answer(request, &is_cancelled)).unwrap_or_else(Reply::Refused);
        send(server.output, &reply)?;
        if matches!(reply, Reply::Done { fault: Some(_) }) {
            break;
        }
    }
    Ok(())
}

struct Server<'a> {
    output: &'a mut dyn Write,
    cache: &'a Cache,
    profiler: Option<Profiler>,
}

impl Server<'_> {
    fn answer(&mut self, request: Request, is_cancelled: &dyn Fn() -> bool) -> Result<Reply, String> {
        match request {
            Request::Hello | Request::Cancel => Ok(Reply::Hello(VERSION.into())),
            Request::Open(target) => self.open(&target).map(Reply::Opened).map_err(|error| error.to_string()),
            Request::Measure(mut job, paths) => {
                for (selection, path) in job.selections.iter_mut().zip(paths) {
                    selection
                        .source
                        .iter_mut()
                        .for_each(|source| source.path = path.as_ref().map(Into::into));
                }
                Ok(Reply::Done { fault: self.measure(&job, is_cancelled)? })
            }
        }
    }

    fn open(&mut self, target: &Target) -> Result<Machine, BackendError> {
        self.profiler = None;
        let harness::Opened { backend, why_no_gpu } =
            harness::open(target.device, target.kernels.as_deref(), self.cache)?;
        let profiler = self.profiler.insert(Profiler::new(backend, self.cache.clone()));
        let ceilings =
            if target.renews_ceilings { profiler.measure_ceilings() } else { profiler.ceilings() }?;
        let gpu_count = cuda::driver::gpu_count().unwrap_or(0);
        let provenance = |(&number, saved): (&usize, &SavedPlan)| {
            let plan = saved.selection.plan_within(&saved.problem, profiler.device(), saved.workspace_limit);
            // A user's Python may import modules that have changed, so its saved runs never count as current.
            let plan = plan
                .ok()
                .filter(|it| it.python_call().is_none() || saved.selection.source_hash().is_none())?;
            Some((number, profiler.backend().provenance(&plan)))
        };
        let provenances = target.saved_plans.iter().filter_map(provenance).collect();
        Ok(Machine { device: profiler.device().clone(), ceilings, gpu_count, why_no_gpu, provenances })
    }

    /// Sends each update, and returns the device's fault if it had one.
    fn measure(&mut self, job: &Job, is_cancelled: &dyn Fn() -> bool) -> Result<Option<String>, String> {
        let (profiler, mut last) =
            (self.profiler.as_mut().ok_or("no device is open")?, (None, Instant::now()));
        let outcome = profiler.measure(job, &mut |update| {
            let news =
                if let Update::Doing(number, text) = &update { Some((*number, text.clone())) } else { None };
            if news.is_none() || news != last.0 || last.1.elapsed() > HEARTBEAT {
                last = (news, Instant::now());
                send(self.output, &Reply::Update(update)).map_err(|_| BackendError::Cancelled)?;
            }
            if is_cancelled() { Err(BackendError::Cancelled) } else { Ok(()) }
        });
        Ok(outcome
            .err()
            .filter(|error| !matches!(error, BackendError::Cancelled))
            .map(|error| error.to_string()))
    }
}
