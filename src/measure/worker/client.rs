//! The parent's side: it restarts a worker that dies, and finds out which algorithm killed it.

use std::time::Duration;

use super::connection::{Connection, Death, Disconnect, Stop, StopFlag};
use super::launcher::Launcher;
use super::protocol::{Machine, Reply, Request, Target};
use crate::compute::algorithms::user::Language;
use crate::measure::profile::{Job, Run, Status, Update};
use crate::measure::session::paths;

/// The default timeout is `LEAST_TIMEOUT_S` plus `SLOWNESS` times the problem's time at the roof.
const LEAST_TIMEOUT_S: f64 = 60.0;
/// Python may be silent for minutes while `torch.compile` or Triton's autotuner works.
const LEAST_PYTHON_TIMEOUT_S: f64 = 300.0;
const SLOWNESS: f64 = 200.0;

pub enum Progress {
    Doing(String),
    Preliminary(Box<Run>),
    Note(String),
}

pub struct Worker {
    pub machine: Machine,
    launcher: Launcher,
    target: Target,
    stop: StopFlag,
    connection: Option<Connection>,
}

impl Worker {
    pub fn start(launcher: Launcher, target: Target, stop: StopFlag) -> Result<Self, Disconnect> {
        let (connection, machine) = Connection::open(&launcher, &target, &stop)?;
        let target = Target { renews_ceilings: false, saved_plans: Default::default(), ..target };
        Ok(Self { machine, launcher, target, stop, connection: Some(connection) })
    }

    /// Returns a run for each selection, and the numbers of those during which the device faulted or the
    /// worker died. The others are then measured by a new process.
    pub fn measure(
        &mut self,
        job: &Job,
        report: &mut dyn FnMut(Progress),
    ) -> Result<(Vec<Run>, Vec<usize>), Disconnect> {
        let (mut runs, mut faulted) = (vec![None::<Run>; job.selections.len()], Vec::new());
        let mut groups = vec![Vec::from_iter(0..runs.len())];
        // Behind a command such as ssh, the first failure may be the link's and not the algorithm's.
        let mut may_retry = self.launcher.is_command();
        while let Some(group) = groups.pop() {
            let (cause, current) = self.attempt(job, &group, &mut runs, report)?;
            let Some(cause) = cause else { continue };
            let mut left = Vec::from_iter(group.into_iter().filter(|&number| runs[number].is_none()));
            // After a device's fault, the worker reports the failed run itself before it ends.
            let reported = current.filter(|&number| runs[number].as_ref().is_some_and(Run::has_failed));
            match current.filter(|number| left.contains(number)).or((left.len() == 1).then(|| left[0])) {
                _ if left.is_empty() || reported.is_some() => faulted.extend(reported),
                _ if std::mem::take(&mut may_retry) => {
                    report(Progress::Note(format!(
                        "the link to '{}' dropped, and is tried again: {cause}",
                        self.launcher
                    )));
                }
                Some(culprit) => {
                    let (Machine { device, ceilings, .. }, status) = (&self.machine, Status::Failed(cause));
                    let run = Run::unmeasured(
                        &job.problem, &job.selections[culprit], device, &job.settings, status,
                    );
                    runs[culprit] = Some(Run { ceilings: Some(*ceilings), ..run });
                    // A worker that died before it came to this algorithm says nothing about its kernels.
                    faulted.extend(current.filter(|&number| number == culprit));
                    left.retain(|&number| number != culprit);
                }
                // It died while several were being timed in an interleaved benchmark, so each is tried alone.
                None => groups.extend(left.drain(..).rev().map(|number| vec![number])),
            }
            groups.extend((!left.is_empty()).then_some(left));
        }
        Ok((runs.into_iter().flatten().map(|run| without_folders(run, report)).collect(), faulted))
    }

    /// Fills in the runs of the selections numbered in `group`. Returns what went wrong, if anything, and the
    /// selection that the worker was last busy with, unless it was busy with several or none.
    fn attempt(
        &mut self,
        job: &Job,
        group: &[usize],
        runs: &mut [Option<Run>],
        report: &mut dyn FnMut(Progress),
    ) -> Result<(Option<String>, Option<usize>), Disconnect> {
        let selections = Vec::from_iter(group.iter().map(|&number| job.selections[number].clone()));
        let paths = selections.iter().map(|it| Some(it.path()?.to_string_lossy().into_owned())).collect();
        let (request, mut current) = (Request::Measure(Box::new(Job { selections, ..*job }), paths), None);
        let is_sound = |run: &Run| run.problem == job.problem && run.defect().is_none();
        let reply = self.ask(request, self.timeout(job), &mut |update| match update {
            Update::Doing(position, text) => {
                current = position.and_then(|position| group.get(position).copied());
                report(Progress::Doing(
                    current.map_or(text.clone(), |number| format!("{}: {text}", job.selections[number])),
                ));
            }
            Update::Preliminary(run) if is_sound(&run) => report(Progress::Preliminary(run)),
            Update::Final(position, run) if position < group.len() && is_sound(&run) => {
                runs[group[position]] = Some(*run)
            }
            Update::Preliminary(_) | Update::Final(..) => {}
        })?;
        let cause = match reply {
            Ok(Reply::Done { fault: None }) if group.iter().all(|&number| runs[number].is_some()) => None,
            Ok(Reply::Done { fault: Some(cause) } | Reply::Refused(cause)) => Some(cause),
            Ok(_) => Some("the worker's answer was not understood".to_owned()),
            Err(death) => {
                if !death.last_errors.is_empty() {
                    report(Progress::Note(death.to_string()));
                }
                Some(death.cause)
            }
        };
        Ok((cause, current))
    }

    /// Starts the worker again first, if it has died.
    fn ask(
        &mut self,
        request: Request,
        timeout: Duration,
        on_update: &mut dyn FnMut(Update),
    ) -> Result<Result<Reply, Death>, Disconnect> {
        let connection = match self.connection.take() {
            Some(connection) => connection,
            None => match Connection::open(&self.launcher, &self.target, &self.stop)? {
                (connection, machine) if machine.device == self.machine.device => connection,
                (_, Machine { device, .. }) => {
                    let before = &self.machine.device.name;
                    return Err(Disconnect::Unusable(format!(
                        "it came back with {} in place of {before}",
                        device.name
                    )));
                }
            },
        };
        let reply = connection.ask(request, Some(timeout), on_update).map(|(connection, reply)| {
            self.connection = (!matches!(reply, Reply::Done { fault: Some(_) })).then_some(connection);
            reply
        });
        match reply {
            Ok(Reply::Done { .. }) if self.stop.is(Stop::Job) => Err(Disconnect::Cancelled),
            Ok(reply) => Ok(Ok(reply)),
            Err(Disconnect::Died(death)) => Ok(Err(death)),
            Err(other) => Err(other),
        }
    }

    fn timeout(&self, job: &Job) -> Duration {
        let ceilings = self.machine.ceilings;
        let at_roof_s = job.problem.flops() as f64 / ceilings.f32_flops_per_s
            + job.problem.input_bytes() as f64 / ceilings.dram_bytes_per_s;
        let has_python =
            job.selections.iter().any(|it| Language::of(&it.algorithm) == Some(Language::Python));
        let least_s = if has_python { LEAST_PYTHON_TIMEOUT_S } else { LEAST_TIMEOUT_S };
        let seconds = job.settings.timeout_s.unwrap_or(least_s + SLOWNESS * at_roof_s);
        Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX)
    }
}

/// Runs are saved and shared, so the folders in a run's reason are shown once and then dropped.
fn without_folders(mut run: Run, report: &mut dyn FnMut(Progress)) -> Run {
    if let Status::Failed(reason) | Status::Unsupported(reason) = &mut run.status {
        let stored = paths::without_folders(reason);
        if stored != *reason {
            report(Progress::Note(std::mem::replace(reason, stored)));
        }
    }
    run
}
