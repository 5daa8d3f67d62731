//! Measuring many jobs for `run` and `papers`: on several workers, saved as they come, until done or interrupted.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

use super::checklist::{Checklist, Existing};
use super::{Failure, note_fallback, output};
use crate::compute::device::Device;
use crate::measure::profile::Job;
use crate::measure::session::{self, Contents, FileError, Session, SessionFile, ViewState};
use crate::measure::worker::{Event, Launcher, Machine, Pool, Target};

static IS_INTERRUPTED: AtomicBool = AtomicBool::new(false);

pub struct Measuring {
    pub checklist: Checklist,
    /// What is saved besides the runs: the problem, the suites, the sweeps and any notes.
    pub template: Session,
    /// Whether to leave out the workers with another kind of device than the first to open.
    pub takes_one_device: bool,
    file: Option<SessionFile>,
    existing: Existing,
    /// Whether saving discards what the file holds, which only a run that was executed may do.
    discards_file: bool,
}

impl Measuring {
    /// Refuses a file that cannot be saved to, or only with a loss that the user has not asked for.
    pub fn new(mut template: Session, path: Option<&Path>, existing: Existing) -> Result<Self, Failure> {
        let (mut file, mut saved, mut discards_file) = (None, Vec::new(), false);
        if let Some(path) = path {
            session::check_writable(path)?;
            let contents = Contents::of(path)?;
            match (&contents, contents.obstacle(), existing) {
                (_, None, _) | (.., Existing::Overwrite) => {}
                (Contents::Unreadable(cause), _, Existing::Resume) => {
                    return Err(FileError::reading(path, cause).into());
                }
                (_, Some(obstacle), _) => {
                    let remedy = "--resume cannot keep it either: save to another file, or give --overwrite";
                    return Err(Failure::Usage(
                        FileError::writing(path, format!("{obstacle}; {remedy}")).to_string(),
                    ));
                }
            }
            discards_file = existing == Existing::Overwrite && !matches!(contents, Contents::Nothing);
            let mut earlier = contents.session().unwrap_or_default();
            let opened = SessionFile::new(path.to_owned(), &earlier);
            file = Some(if existing == Existing::Overwrite { opened.overwriting() } else { opened });
            saved = std::mem::take(&mut earlier.runs);
            match existing {
                Existing::Replace if !earlier.view_state.notes.trim().is_empty() => {
                    return Err(refusal(path, "notes"));
                }
                Existing::Replace
                    if !earlier.view_state.compare.kept.is_empty() || earlier.view_state.pinned.is_some() =>
                {
                    return Err(refusal(path, "runs that were kept for comparison"));
                }
                Existing::Replace => {
                    // What was set up in the window, and does not depend on the runs, stays.
                    let ViewState { picture, picture_view, roofline, tiles, typed_values, .. } =
                        earlier.view_state;
                    template.view_state = ViewState {
                        picture,
                        picture_view,
                        roofline,
                        tiles,
                        typed_values,
                        ..template.view_state
                    };
                }
                Existing::Resume if earlier != Session::default() => {
                    earlier.view_state = earlier.view_state.joined(template.view_state);
                    template = earlier;
                }
                Existing::Resume | Existing::Overwrite => {}
            }
        }
        // A run is replaced only by one on the same device.
        let takes_one_device = existing == Existing::Replace && !saved.is_empty();
        Ok(Self {
            checklist: Checklist::new(saved, existing),
            template,
            takes_one_device,
            file,
            existing,
            discards_file,
        })
    }

    /// Refuses to replace a file that has a run which these jobs would not measure again, on this device if it is known.
    fn check_replaces(&self, jobs: &[Job], device: Option<&Device>) -> Result<(), Failure> {
        let file = self.file.as_ref().filter(|_| self.existing == Existing::Replace);
        match (file, &self.checklist.not_measured_again(jobs, device)[..]) {
            (Some(file), lost @ [run, ..]) => {
                let (count, algorithm) = (lost.len(), run.asked());
                let example = format!("{algorithm} for {} on {}", run.problem, run.device.name);
                let what = match count {
                    1 => format!("a run that this command does not measure again ({example})"),
                    _ => format!("{count} runs that this command does not measure again (such as {example})"),
                };
                Err(refusal(file.path(), &what))
            }
            _ => Ok(()),
        }
    }

    /// `jobs` is given the first device that opens. If they do not depend on it, they are the `known_jobs`.
    /// Whatever is returned, the checklist has every run that was finished.
    pub fn run(
        &mut self,
        known_jobs: Option<&[Job]>,
        jobs: impl FnOnce(&Device) -> Vec<Job>,
        launchers: &[Launcher],
        target: Target,
    ) -> Result<(), Failure> {
        // This is checked again once the device is known, which may take as long as a cluster's queue.
        known_jobs.map_or(Ok(()), |jobs| self.check_replaces(jobs, None))?;
        let main = std::thread::current();
        // Without the handler Ctrl-C still ends the program, and the file is as it was last saved.
        let _ = ctrlc::set_handler(|| IS_INTERRUPTED.store(true, Ordering::Relaxed));
        let target = Target { saved_plans: self.checklist.saved_plans(known_jobs), ..target };
        let pool = Pool::start(launchers, &target, move || main.unpark());
        let mut pool = if self.takes_one_device { pool.of_one_device() } else { pool };
        let style = ProgressStyle::with_template("{bar:24} {pos}/{len} problems, {eta} left  {wide_msg}");
        let bar = ProgressBar::new(1).with_style(style.expect("the template is valid"));
        let note = |text: &str| bar.suspend(|| output::note(text));
        let (mut jobs, mut lost) = (Some(jobs), None);
        let (mut next_save, mut is_unsaved, mut last_error) = (Instant::now(), false, None);
        while pool.job_count() > 0 || (jobs.is_some() && pool.is_alive()) {
            std::thread::park_timeout(Duration::from_millis(50));
            let events = pool.poll();
            // The workers get Ctrl-C too, and their deaths are not failed runs.
            if IS_INTERRUPTED.load(Ordering::Relaxed) {
                break;
            }
            let mut has_other_jobs = false;
            for event in events {
                match event {
                    Event::Opened(machine) => {
                        let jobs = jobs.take().map(|jobs| jobs(&machine.device));
                        has_other_jobs |= bar.suspend(|| self.admit(&machine, jobs))?;
                    }
                    Event::Note(text) => note(&text),
                    Event::Lost(cause) if pool.is_alive() => note(&format!("going on without {cause}")),
                    Event::Lost(cause) => lost.replace(cause).into_iter().for_each(|earlier| note(&earlier)),
                    Event::Measured(job, runs, faulted) => {
                        self.checklist.add(&job, runs, &faulted);
                        is_unsaved = true;
                        bar.inc(1);
                    }
                    Event::Preliminary(_) => {}
                }
            }
            if has_other_jobs {
                let left = self.checklist.jobs_left();
                bar.set_length(bar.position() + left.len() as u64);
                pool.want(left);
            }
            bar.set_message(pool.activity().unwrap_or_default().to_owned());
            if is_unsaved && pool.job_count() > 0 && Instant::now() >= next_save {
                let since = Instant::now();
                let error = self.save().err().map(|error| error.to_string());
                if let Some(error) = error.as_ref().filter(|_| error != last_error) {
                    note(&format!("{error}; measuring goes on, and saving will be tried again"));
                }
                // A long file is saved less often, since saving competes with what is being timed.
                next_save = Instant::now() + 10 * since.elapsed();
                (is_unsaved, last_error) = (error.is_some(), error);
            }
        }
        let is_unfinished = bar.length() > Some(bar.position());
        bar.finish_and_clear();
        drop(pool);
        if is_unsaved {
            self.save()?;
        }
        self.note_what_was_not_replaced();
        let count = self.checklist.results().count();
        let can_go_on = self.file.is_some() && count > 0;
        let hint = match self.existing {
            _ if !can_go_on => "",
            Existing::Replace => "; add --resume to go on",
            Existing::Resume => "; run the same command to go on",
            Existing::Overwrite => "; to go on, leave out --overwrite and give `run` --resume",
        };
        match lost {
            _ if IS_INTERRUPTED.load(Ordering::Relaxed) => {
                Err(Failure::Interrupted(format!("interrupted after {count} runs{hint}")))
            }
            Some(cause) if is_unfinished => Err(Failure::Failed(cause + hint)),
            _ => Ok(()),
        }
    }

    /// Takes account of a device that has opened, with the jobs if it is the first. Returns whether that
    /// changed what is left to do.
    fn admit(&mut self, machine: &Machine, jobs: Option<Vec<Job>>) -> Result<bool, Failure> {
        note_fallback(machine.why_no_gpu.as_deref());
        let is_first = jobs.is_some();
        if let Some(jobs) = jobs {
            self.check_replaces(&jobs, Some(&machine.device))?;
            self.checklist.begin(jobs, &machine.device);
        }
        let (done, outdated) = self.checklist.resume_on(machine);
        if done > 0 {
            output::note(&format!("going on from {done} saved runs of {}", machine.device.name));
        }
        if outdated > 0 {
            output::note(&format!(
                "{outdated} saved runs are of other kernels or software, and are measured again"
            ));
        }
        Ok(is_first || done > 0)
    }

    fn save(&mut self) -> Result<(), FileError> {
        let has_news = self.checklist.results().count() > self.checklist.unsaved_count();
        let is_due = if self.discards_file { self.checklist.has_executed } else { has_news };
        let Some(file) = self.file.as_mut().filter(|_| is_due) else { return Ok(()) };
        let mut session = self.template.clone();
        session.runs = self.checklist.to_save().cloned().collect();
        file.save(&session).map(drop)
    }

    fn note_what_was_not_replaced(&self) {
        let Some(path) = self.file.as_ref().map(|file| file.path().display()) else { return };
        match self.checklist.unsaved_count() {
            _ if self.discards_file && !self.checklist.has_executed => {
                output::note(&format!("nothing was executed, so '{path}' is left as it was"));
            }
            0 => {}
            count => {
                output::note(&format!("{count} runs were not executed, so '{path}' keeps the earlier ones"))
            }
        }
    }
}

fn refusal(path: &Path, what: &str) -> Failure {
    Failure::Usage(format!(
        "'{}' has {what}, which would be lost: add --resume to keep what it has, or --overwrite to replace it",
        path.display()
    ))
}
