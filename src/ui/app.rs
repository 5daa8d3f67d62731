//! The window's frame, and what each command does.

use std::path::PathBuf;

use egui::{CentralPanel, Context, Panel, ScrollArea, Ui};

use super::files::Files;
use super::problem_editor::ProblemEditor;
use super::roofline::Roofline;
use super::run_table::RunTable;
use super::runner::{Event, Runner};
use super::state::{Source, State};
use super::{Command, algorithm_list, bars, run_panel, theme};
use crate::profile::Settings;
use crate::session::Session;
use crate::worker::{Launcher, Target};

pub struct App {
    pub state: State,
    pub runner: Runner,
    pub files: Files,
    launcher: Launcher,
    kernels: Option<PathBuf>,
    editor: ProblemEditor,
    roofline: Roofline,
    table: RunTable,
}

impl eframe::App for App {
    fn ui(&mut self, ui: &mut Ui, _: &mut eframe::Frame) {
        let mut commands = Vec::new();
        self.lay_out(ui, &mut commands);
        if self.files.show(ui.ctx(), &mut self.state) {
            self.runner.stop();
            self.state.plan();
        }
        for command in commands {
            self.execute(ui.ctx(), command);
            ui.ctx().request_repaint();
        }
        for event in self.runner.poll(ui.ctx()) {
            self.receive(event);
            ui.ctx().request_repaint();
        }
    }
}

impl App {
    pub fn new(
        context: &Context,
        launcher: Launcher,
        target: Target,
        opened: Option<(PathBuf, Session)>,
    ) -> Self {
        let mut state = State::new(target.device);
        if let Some((path, session)) = opened {
            state.load(path, session);
            state.plan();
        }
        Self {
            state,
            runner: Runner::start(context, launcher, target.clone()),
            files: Files::new(),
            launcher,
            kernels: target.kernels,
            editor: ProblemEditor::default(),
            roofline: Roofline::default(),
            table: RunTable::default(),
        }
    }

    fn lay_out(&mut self, ui: &mut Ui, commands: &mut Vec<Command>) {
        let Self { state, runner, editor, roofline, table, .. } = self;
        Panel::top("menus").frame(theme::bar(ui)).show(ui, |ui| bars::menus(ui, state, runner, commands));
        Panel::bottom("status")
            .frame(theme::bar(ui))
            .show(ui, |ui| bars::status(ui, state, runner, commands));
        Panel::left("problem").frame(theme::panel(ui)).default_size(276.0).size_range(276.0..=400.0).show(
            ui,
            |ui| {
                ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
                    editor.show(ui, state, commands);
                    algorithm_list::show(ui, state, commands);
                });
            },
        );
        Panel::right("run").frame(theme::panel(ui)).default_size(284.0).size_range(260.0..=480.0).show(
            ui,
            |ui| {
                ScrollArea::vertical().auto_shrink(false).show(ui, |ui| run_panel::show(ui, state));
            },
        );
        let heights = 110.0..=(0.6 * ui.available_height()).max(110.0);
        let runs = Panel::bottom("runs")
            .frame(theme::bar(ui))
            .resizable(true)
            .default_size(184.0)
            .size_range(heights);
        runs.show(ui, |ui| table.show(ui, state, commands));
        CentralPanel::default().frame(theme::view(ui)).show(ui, |ui| roofline.show(ui, state, commands));
    }

    fn receive(&mut self, event: Event) {
        match event {
            Event::Opened(Ok(machine)) => {
                self.state.set_machine(machine);
                self.follow_change();
            }
            Event::Opened(Err(cause)) => self.state.error = Some(format!("Cannot use the device: {cause}")),
            Event::Finished(run) => self.state.add(*run),
        }
    }

    fn execute(&mut self, context: &Context, command: Command) {
        let state = &mut self.state;
        match command {
            Command::Focus(index) => return state.focus = index,
            Command::DismissError => return state.error = None,
            Command::File(request) => return self.files.request(context, request),
            Command::Stop => return self.runner.stop(),
            Command::Run => return self.run(None),
            Command::Tune => return self.run(Some(Settings::TUNING_BUDGET_S)),
            Command::ClearOtherRuns => {
                let (problem, device) = (state.problem, state.device().cloned());
                return state
                    .runs
                    .retain(|run| run.problem == problem || Some(&run.device) != device.as_ref());
            }
            Command::SetProblem(problem) => state.problem = problem,
            Command::SetSelection(index, selection) => state.choices[index].selection = selection,
            Command::SetEnabled(index, is_enabled) => state.choices[index].is_enabled = is_enabled,
            Command::Revisit(run) => state.revisit(&run),
            Command::SetCache(cache) => state.cache = cache,
            Command::SetLive(is_live) => state.is_live = is_live,
            Command::ViewMachine => self.view(Source::Machine),
            Command::ViewSaved(device) => self.view(Source::Saved(device)),
            Command::ViewRecording => self.view(Source::Recording),
            Command::UseDevice(device) => {
                state.device_choice = device;
                self.restart(context, false);
            }
            Command::RenewCeilings => self.restart(context, true),
        }
        self.state.is_untouched = false;
        self.follow_change();
    }

    fn run(&mut self, tuning_budget_s: Option<f64>) {
        self.state.is_untouched = false;
        self.runner.want(self.state.jobs(tuning_budget_s, |_| true));
    }

    fn restart(&mut self, context: &Context, renews_ceilings: bool) {
        (self.state.machine, self.state.source, self.state.error) = (None, Source::Machine, None);
        let target =
            Target { device: self.state.device_choice, kernels: self.kernels.clone(), renews_ceilings };
        self.runner = Runner::start(context, self.launcher, target);
    }

    /// Shows another device's runs, on a problem that it has run if this one is not.
    fn view(&mut self, source: Source) {
        let state = &mut self.state;
        state.source = source;
        if state.shown_runs().all(|run| run.problem != state.problem) {
            let usual = match state.source {
                Source::Recording => state.shown_runs().next(),
                Source::Machine | Source::Saved(_) => state.shown_runs().next_back(),
            };
            (state.problem, state.cache) =
                usual.map_or((state.problem, state.cache), |run| (run.problem, run.cache));
        }
    }

    /// Plans at once and, when live, measures what has not been measured.
    fn follow_change(&mut self) {
        self.state.plan();
        let state = &self.state;
        if state.is_live {
            self.runner.want(state.jobs(None, |choice| state.run_of(choice).is_none()));
        }
    }
}
