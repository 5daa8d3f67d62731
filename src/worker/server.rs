//! The worker's side.

use std::io::{self, Write};

use super::{Machine, Reply, Request, Target, send};
use crate::backend::{self, BackendError, cuda};
use crate::cache::Cache;
use crate::profile::Profiler;

/// Answers each line until they end or the device faults.
pub fn serve(
    requests: impl Iterator<Item = String>,
    output: &mut dyn Write,
    cache: &Cache,
) -> io::Result<()> {
    let mut profiler = None;
    for line in requests.filter(|line| !line.trim().is_empty()) {
        let reply = match (serde_json::from_str(&line), &mut profiler) {
            (Err(error), _) => Reply::Refused(format!("not a request: {error}")),
            (Ok(Request::Profile(_)), None) => Reply::Refused("no device is open".into()),
            (Ok(Request::Open(target)), profiler) => {
                *profiler = None;
                open(&target, cache, profiler)
                    .map_or_else(|error| Reply::Refused(error.to_string()), Reply::Opened)
            }
            (Ok(Request::Profile(job)), Some(profiler)) => {
                // If the client has gone, sending the result will say so.
                let mut progress = |text| drop(send(output, &Reply::Progress(text)));
                let run = Box::new(profiler.run(&job.problem, &job.selection, &job.settings, &mut progress));
                Reply::Finished { run, is_last: profiler.has_faulted() }
            }
        };
        send(output, &reply)?;
        if matches!(reply, Reply::Finished { is_last: true, .. }) {
            break;
        }
    }
    Ok(())
}

fn open(target: &Target, cache: &Cache, slot: &mut Option<Profiler>) -> Result<Machine, BackendError> {
    let backend::Opened { backend, why_no_gpu } =
        backend::open(target.device, target.kernels.as_deref(), cache)?;
    let profiler = slot.insert(Profiler::new(backend, cache.clone()));
    let ceilings = if target.renews_ceilings { profiler.measure_ceilings() } else { profiler.ceilings() }?;
    let gpu_count = cuda::driver::gpu_count().unwrap_or(0);
    Ok(Machine { device: profiler.device().clone(), ceilings, gpu_count, why_no_gpu })
}
