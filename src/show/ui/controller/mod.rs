//! Owns the workers and the file operations, and carries out commands.

mod execute;
mod kernel_watch;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::mpsc::{Receiver, TryRecvError};

use egui::Context;
use kernel_watch::KernelWatch;

use super::background;
use super::files::Files;
use super::state::{Source, State};
use crate::compute::algorithms::Selection;
use crate::measure::session::ConfigFolder;
use crate::measure::worker::{Event, Launcher, Pool, Target};

pub struct Controller {
    pub pool: Pool,
    pub files: Files,
    pub launchers: Vec<Launcher>,
    target: Target,
    watch: Option<KernelWatch>,
    /// One for each of the user's opened files, unless it could not be started.
    file_watches: HashMap<PathBuf, Option<KernelWatch>>,
    /// Old workers that are still ending, and the target of those that start once the device is free.
    ending: Option<(Receiver<()>, Target)>,
    /// Whether the state may need other jobs than those that the workers were last given.
    are_jobs_stale: bool,
}

impl Controller {
    pub fn start(
        context: &Context,
        state: &mut State,
        launchers: Vec<Launcher>,
        target: Target,
        config: ConfigFolder,
    ) -> Self {
        let watch = target.kernels.as_ref().map(|folder| KernelWatch::start(context, folder));
        Self {
            pool: start_pool(context, &launchers, &target),
            files: Files::new(context, config),
            watch: watch.and_then(|watch| watch.map_err(|error| state.fail(error)).ok()),
            file_watches: HashMap::new(),
            ending: None,
            are_jobs_stale: true,
            launchers,
            target,
        }
    }

    /// Takes in finished file operations, the workers' events, and edits to the kernels.
    pub fn receive(&mut self, context: &Context, state: &mut State) {
        for command in self.files.finish_pending(context, state) {
            self.execute(context, state, command);
        }
        if let Some((_, target)) =
            self.ending.take_if(|(done, _)| done.try_recv() != Err(TryRecvError::Empty))
        {
            (self.pool, self.are_jobs_stale) = (start_pool(context, &self.launchers, &target), true);
        }
        for event in self.pool.poll() {
            self.receive_event(state, event);
        }
        if self.watch.as_ref().is_some_and(|watch| watch.has_changed(context)) {
            self.run_selected(state);
        }
        self.follow_files(context, state);
    }

    /// Runs each opened file again when it is saved with another text.
    fn follow_files(&mut self, context: &Context, state: &mut State) {
        let paths = Vec::from_iter(state.opened_paths().map(PathBuf::from));
        self.file_watches.retain(|path, _| paths.contains(path));
        for path in paths {
            let start = || KernelWatch::start(context, &path).map_err(|error| state.fail(error)).ok();
            let watch = self.file_watches.entry(path.clone()).or_insert_with(start);
            if !watch.as_ref().is_some_and(|watch| watch.has_changed(context)) {
                continue;
            }
            match Selection::of_file(&path) {
                Ok(saved) => {
                    state.message = None;
                    if !state.opened_files.iter().any(|file| file.is_same_code(&saved)) {
                        state.open_file(saved);
                        self.run_selected(state);
                    }
                }
                Err(error) => state.fail(error),
            }
        }
    }

    /// Starts the planning, measuring and crash copy that the state now needs.
    pub fn dispatch(&mut self, context: &Context, state: &mut State, shows_picture: bool) {
        state.follow_runs();
        self.are_jobs_stale |= state.follow_plans(context);
        state.picture.follow(context, shows_picture.then_some(&state.view_state.picture));
        if !state.is_planning() && std::mem::take(&mut self.are_jobs_stale) {
            self.pool.want(state.wanted_jobs());
            state.preliminary.retain(|run| run.problem == state.problem && !state.queue.is_paused);
        }
        self.files.recovery.keep_copy(context, state);
    }

    fn receive_event(&mut self, state: &mut State, event: Event) {
        self.are_jobs_stale = true;
        match event {
            Event::Opened(machine) if state.machine.is_none() => state.set_machine(machine),
            Event::Opened(_) => {}
            Event::Lost(cause) if self.pool.is_alive() => state.fail(format!("Going on without {cause}")),
            Event::Lost(cause) => state.lose_machine(cause),
            Event::Note(text) => state.note(text),
            Event::Preliminary(run) => state.preliminary.push(run.into()),
            Event::Measured(job, runs, _) => state.finish(&job, runs),
        }
    }

    fn run_selected(&mut self, state: &mut State) {
        if state.why_not_runnable().is_none() {
            // A job that is running has read the old sources, so it is cancelled.
            self.pool.want(Vec::new());
            state.queue_selected(state.settings);
            state.queue.is_paused = false;
            self.are_jobs_stale = true;
        }
    }

    fn restart(&mut self, context: &Context, state: &mut State, renews_ceilings: bool) {
        (state.machine, state.device_error, state.message, state.queue) = Default::default();
        state.source = Source::Machine;
        let target = Target { device: state.device_choice, renews_ceilings, ..self.target.clone() };
        // Dropping a pool waits for its workers, and one that is inside a kernel takes a moment.
        let old = std::mem::replace(&mut self.pool, start_pool(context, &[], &target));
        let earlier = self.ending.take().map(|(done, _)| done);
        self.ending =
            Some((earlier.unwrap_or_else(|| background::spawn(context, move || drop(old))), target));
    }

    /// What the status bar says is going on, if anything is.
    pub fn activity(&self) -> Option<&str> {
        let saving = self.files.is_saving().then_some("saving");
        saving.or(self.ending.as_ref().map(|_| "closing the device")).or(self.pool.activity())
    }
}

fn start_pool(context: &Context, launchers: &[Launcher], target: &Target) -> Pool {
    let context = context.clone();
    Pool::start(launchers, target, move || context.request_repaint()).of_one_device()
}
