//! What each command does.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use egui::{Context, ViewportCommand};

use super::Controller;
use crate::compute::algorithms::PAPERS;
use crate::measure::analysis::fastest;
use crate::measure::analysis::findings::Remedy;
use crate::measure::analysis::papers::Evidence;
use crate::measure::profile::Settings;
use crate::measure::session::Runs;
use crate::measure::session::view_state::KeptRun;
use crate::measure::worker::Launcher;
use crate::show::ui::command::{Command, FileAction};
use crate::show::ui::files::Request;
use crate::show::ui::state::{Message, State, Subject};

impl Controller {
    pub fn execute(&mut self, context: &Context, state: &mut State, command: Command) {
        self.are_jobs_stale = true;
        if command.is_a_change() {
            (state.is_untouched, state.queue.is_paused) = (false, false);
        }
        // A note is about the last thing that was done. Opening a file has just left its own.
        if command.is_undoable() && !matches!(command, Command::OpenFile(_)) {
            state.message.take_if(|message| matches!(message, Message::Note(_)));
        }
        let before = command.is_undoable().then(|| state.before_change()).flatten();
        match command {
            Command::Focus(index) => state.focus = index,
            Command::Reveal(subject) => state.to_reveal = Some(subject),
            Command::Adjust(change) => change(&mut state.view_state),
            Command::Refuse(error) => state.fail(error),
            Command::DismissMessage => state.message = None,
            Command::Choose { action, is_typed } => self.files.ask(context, state, action, is_typed),
            Command::Use(action, path) => self.files.start(context, state, Request::new(action, path)),
            Command::Save => match state.path().map(PathBuf::from) {
                Some(path) => self.files.start(context, state, Request::new(FileAction::Save, path)),
                None => self.files.ask(context, state, FileAction::Save, false),
            },
            Command::Load { file, session, is_unsaved } => {
                self.pool.want(Vec::new());
                state.load(file, *session, is_unsaved);
            }
            Command::Quit => context.send_viewport_cmd(ViewportCommand::Close),
            Command::Recover => self.files.recover(state),
            Command::AskToDiscard => self.files.is_discard_asked = true,
            Command::Stop => {
                state.queue = Default::default();
                state.queue.is_paused = true;
            }
            Command::SetProblem(problem) => state.set_problem(problem),
            Command::Teach(preset) => state.teach(preset),
            Command::SetSelection(index, selection) => {
                (state.choices[index].selection, state.focus) = (selection, index)
            }
            Command::SetEnabled(index, is_enabled) => state.choices[index].is_enabled = is_enabled,
            Command::OpenFile(selection) => {
                state.open_file(selection);
                state.to_reveal = Some(Subject::Problem);
                self.run_selected(state);
            }
            Command::Revisit(run) => state.revisit(&run),
            Command::OpenBest(problem) => {
                let runs =
                    state.filtered_runs().map(|filtered| filtered.latest(&problem)).unwrap_or_default();
                match fastest(runs).cloned() {
                    Some(run) => state.revisit(&Arc::new(run)),
                    None => state.set_problem(problem),
                }
            }
            Command::Undo => state.undo(),
            Command::Redo => state.redo(),
            Command::ClearTrail => state.trail = Default::default(),
            Command::SetCache(cache) => state.settings.cache = cache,
            Command::SetWorkspaceLimit(limit) => state.settings.workspace_limit = limit,
            Command::SetLive(is_live) => state.is_live = is_live,
            Command::Edit(change) => {
                change(&mut state.view_state);
                state.mark_changed();
            }
            Command::KeepRuns => keep_runs(state),
            Command::AddSuite(suite) => {
                state.view_state.compare.show_suite(suite);
                state.to_reveal = Some(Subject::Suites);
                state.mark_changed();
            }
            Command::ReplaceSuite(old, Ok(new)) => {
                // The click that ends the typing may have removed the suite.
                let suites = &mut state.view_state.compare.suites;
                suites
                    .iter_mut()
                    .rfind(|suite| **suite == old)
                    .into_iter()
                    .for_each(|suite| *suite = new.clone());
                state.mark_changed();
            }
            Command::ReplaceSuite(_, Err(error)) => state.fail(format!("The suite stays as it was: {error}")),
            Command::Run | Command::Tune | Command::Diagnose if state.why_not_runnable().is_some() => {}
            Command::Run => state.queue.asked = Some(state.job(None)),
            Command::Tune => state.queue.asked = Some(state.job(Some(Settings::TUNING_BUDGET_S))),
            Command::Diagnose => state.queue_selected(Settings { diagnoses: true, ..state.settings }),
            Command::Try(Remedy { problem, selection }) => {
                state.set_problem(problem);
                state.select(selection);
                let has_run = state.selected_run().is_some();
                if !has_run && state.why_not_runnable().is_none() {
                    state.queue_selected(state.settings);
                }
            }
            Command::RunSuites => {
                let layers = state.view_state.compare.suites.iter().flat_map(|suite| &suite.layers);
                state.queue_series(layers.map(|layer| layer.problem).collect());
            }
            Command::RunSweep(sweep) => {
                if state.why_not_runnable().is_none() {
                    state.queue_series(sweep.problems().unwrap_or_default());
                }
                state.view_state.sweeps.show(sweep);
                state.mark_changed();
            }
            Command::RunClaims(paper) => state.queue_claims(paper),
            Command::ClearOtherRuns => clear_other_runs(state),
            Command::ViewSource(source) => state.view_source(source),
            Command::UseDevice(device) => {
                state.device_choice = device;
                self.restart(context, state, false);
            }
            Command::UseWorkers(launchers) => {
                (self.launchers, state.device_choice) = (Launcher::or_local(&launchers), self.target.device);
                self.restart(context, state, false);
            }
            Command::RenewCeilings => self.restart(context, state, true),
        }
        before.into_iter().for_each(|moment| state.after_change(moment));
        // Run and Tune were meant for the problem that was shown when they were pressed.
        state.queue.asked.take_if(|job| job.problem != state.problem);
    }
}

fn keep_runs(state: &mut State) {
    let runs = state
        .active()
        .filter_map(|(_, choice)| state.run_of(choice))
        .filter(|run| run.verified().is_some() && !state.preliminary.contains(run));
    let mut kept: Vec<KeptRun> =
        runs.map(|run| KeptRun { run: run.clone(), origin: None, is_baseline: false }).collect();
    kept.retain(|new| !state.view_state.compare.has_kept(&new.run));
    state.view_state.compare.kept.extend(kept);
    state.mark_changed();
}

fn clear_other_runs(state: &mut State) {
    let swept = state.view_state.sweeps.all.iter().flat_map(|sweep| sweep.problems().unwrap_or_default());
    let layers = state.view_state.compare.suites.iter().flat_map(|suite| &suite.layers);
    // With no runs to go by, the claims ask for every run that they need.
    let (shown, no_runs) = (state.device().cloned(), Runs::default());
    let claimed =
        shown.iter().flat_map(|device| Evidence::of(&no_runs, device).jobs(PAPERS, Settings::default()));
    let others = layers.map(|layer| layer.problem).chain(claimed.map(|job| job.problem));
    let wanted: HashSet<_> = swept.chain(others).chain([state.problem]).collect();
    state.discard_runs(|run| !wanted.contains(&run.problem) && Some(&run.device) == shown.as_ref());
}
