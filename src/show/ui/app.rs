//! The window's layout, and what happens in each frame.

use egui::{CentralPanel, Context, Panel, Rect, Ui, ViewportCommand, vec2};

use super::controller::Controller;
use super::device_menu::DeviceMenu;
use super::panels::algorithm_list;
use super::panels::problem_editor::ProblemEditor;
use super::panels::run_panel::{self, RunPanel};
use super::panels::run_table::RunTable;
use super::search::Search;
use super::side_panels::SidePanels;
use super::state::{Message, State, Subject};
use super::tabs::Tabs;
use super::{Command, bars, canvas, menus, presentation, theme, views, widgets};
use crate::compute::algorithms::PAPERS;
use crate::measure::session::{ConfigFolder, RECORDING};
use crate::measure::worker::{Launcher, Target};
use crate::show::export;

pub struct App {
    pub state: State,
    pub controller: Controller,
    pub tabs: Tabs,
    /// Where the view was last drawn.
    pub view_rect: Rect,
    editor: ProblemEditor,
    panel: RunPanel,
    table: RunTable,
    device_menu: DeviceMenu,
    side_panels: SidePanels,
    search: Option<Search>,
    shows_notes: bool,
}

impl eframe::App for App {
    /// eframe calls this while the window is hidden too, so a sweep goes on and closing is still guarded.
    fn logic(&mut self, context: &Context, _: &mut eframe::Frame) {
        self.controller.files.guard_unsaved_work(context, &self.state);
        self.follow(context);
    }

    fn ui(&mut self, ui: &mut Ui, _: &mut eframe::Frame) {
        let (context, mut commands) = (ui.ctx().clone(), Vec::new());
        if context.cumulative_frame_nr() == 0 {
            fit_to_screen(&context);
        }
        self.state.history.follow(&context);
        presentation::follow(&context);
        self.search.take_if(|search| !search.show(&context, &mut commands));
        self.controls(ui, &mut commands);
        // Undo and redo go last, since they may reorder the suites and algorithms that other commands name by position.
        commands.sort_by_key(|command| matches!(command, Command::Undo | Command::Redo));
        // The controls' commands come first, so that the views follow a dragged field in the same frame.
        self.execute(&context, commands.drain(..));
        self.results(ui, &mut commands);
        self.device_menu.dialog(&context, &mut commands);
        self.controller.files.show_dialogs(&context, &mut self.state, self.view_rect, &mut commands);
        self.execute(&context, commands);
        presentation::note_typing(&context);
    }

    fn on_exit(&mut self, _: Option<&eframe::glow::Context>) {
        if !self.state.is_unsaved {
            self.controller.files.recovery.discard_copy();
        }
        self.controller.files.recovery.finish_discarding();
    }
}

impl App {
    pub fn new(context: &Context, launchers: Vec<Launcher>, target: Target, config: ConfigFolder) -> Self {
        // Parsing the recording and the papers' claims takes longer than a frame, so it starts before a view asks.
        std::thread::spawn(|| {
            std::sync::LazyLock::force(&RECORDING);
            PAPERS.iter().for_each(|paper| _ = paper.claims.len());
        });
        let mut state = State::new(target.device);
        Self {
            panel: RunPanel::new(target.kernels.as_deref()),
            controller: Controller::start(context, &mut state, launchers, target, config),
            state,
            tabs: Tabs::new(views::all),
            view_rect: Rect::ZERO,
            editor: ProblemEditor::default(),
            table: RunTable::default(),
            device_menu: DeviceMenu::default(),
            side_panels: SidePanels::default(),
            search: None,
            shows_notes: false,
        }
    }

    pub fn execute(&mut self, context: &Context, commands: impl IntoIterator<Item = Command>) {
        let mut commands = commands.into_iter().peekable();
        if commands.peek().is_some() {
            commands.for_each(|command| self.controller.execute(context, &mut self.state, command));
            self.follow(context);
            context.request_repaint();
        }
    }

    /// Takes in what the workers and the background threads have finished, and starts what is needed next.
    fn follow(&mut self, context: &Context) {
        let Self { state, controller, tabs, panel, .. } = self;
        controller.receive(context, state);
        panel.catch_up();
        tabs.follow(context, state);
        let shows_picture = tabs.shows(state, Subject::Picture);
        controller.dispatch(context, state, shows_picture);
    }

    fn controls(&mut self, ui: &mut Ui, commands: &mut Vec<Command>) {
        let Self { state, controller, tabs, editor, device_menu, side_panels, search, shows_notes, .. } =
            self;
        side_panels.follow(
            ui.available_width(),
            tabs.second(state).is_some(),
            tabs.shown(state).is_wide(state),
        );
        let mut parts = menus::Parts { device_menu, side_panels, search };
        menus::shortcuts(ui.ctx(), state, tabs, &mut parts, commands);
        tabs.shown_mut(state).take_keys(ui.ctx());
        let status = Panel::bottom("status").frame(theme::bar(ui));
        if presentation::is_on(ui.ctx()) {
            if matches!(state.message, Some(Message::Error(_))) {
                status.show(ui, |ui| bars::status(ui, state, controller, shows_notes, commands));
            }
            return;
        }
        Panel::top("menus")
            .frame(theme::bar(ui))
            .show(ui, |ui| menus::show(ui, state, controller, tabs, parts, commands));
        let shows_problem = tabs.shows(state, Subject::Problem);
        bars::banner(ui, state, &controller.files, shows_problem, commands);
        status.show(ui, |ui| bars::status(ui, state, controller, shows_notes, commands));
        bars::notes(ui.ctx(), state, shows_notes, commands);
        if !side_panels.are_open[0] {
            return;
        }
        if shows_problem {
            widgets::left_panel(ui, "problem", |ui| {
                editor.show(ui, state, commands);
                algorithm_list::show(ui, state, commands);
            });
        }
        tabs.shown_mut(state).controls(ui, state, commands);
    }

    fn results(&mut self, ui: &mut Ui, commands: &mut Vec<Command>) {
        let has_panels = !presentation::is_on(ui.ctx());
        if has_panels && self.side_panels.are_open[1] {
            self.details(ui, commands);
        }
        let Self { state, controller, tabs, table, view_rect, .. } = self;
        if has_panels && tabs.shows(state, Subject::Problem) {
            table.show(ui, state, tabs.shown(state), commands);
        }
        let (context, palette) = (ui.ctx().clone(), theme::palette(ui));
        let title = tabs.shown(state).chart_title(state);
        let panel = CentralPanel::default().frame(theme::view(ui));
        let show = || _ = panel.show(ui, |ui| *view_rect = tabs.show(ui, state, commands));
        if !controller.files.wants_chart() {
            return show();
        }
        let drawings = Some(canvas::recorded(&context, show)).filter(|drawings| !drawings.is_empty());
        let parts = title.zip(state.filtered_runs()).zip(drawings);
        let page = parts.map(|((title, runs), drawings)| export::page(&title, runs, drawings, palette));
        controller.files.export_chart(&context, page);
    }

    fn details(&mut self, ui: &mut Ui, commands: &mut Vec<Command>) {
        let Self { state, controller, tabs, panel, .. } = self;
        tabs.shown_mut(state).details(ui, state, commands);
        if !tabs.has_selection(state) {
            return;
        }
        let suites = &state.view_state.compare;
        let mut layers = suites.shown_suite().into_iter().flat_map(|shown| &suites.suites[shown].layers);
        let is_foreign =
            tabs.shows(state, Subject::Suites) && layers.all(|layer| layer.problem != state.problem);
        let right_panel =
            if state.view_state.pinned.is_some() { widgets::wide_right_panel } else { widgets::right_panel };
        right_panel(ui, "run", |ui: &mut Ui| match is_foreign {
            true => run_panel::placeholder(ui, "Click a layer to see its best run here."),
            false => panel.show(ui, state, &controller.launchers, commands),
        });
    }

    #[cfg(test)]
    pub fn is_busy(&self) -> bool {
        let Self { state, controller, tabs, search, panel, .. } = self;
        controller.activity().is_some()
            || state.is_planning()
            || panel.is_busy()
            || state.picture.is_behind()
            || controller.files.is_busy()
            || tabs.is_behind(state)
            || search.as_ref().is_some_and(Search::is_behind)
    }
}

/// eframe fits a new window to the largest screen, which may not be the one that it opens on, and leaves no
/// room for a title bar.
fn fit_to_screen(context: &Context) {
    let (size, screen) = context.input(|input| (input.viewport_rect().size(), input.viewport().monitor_size));
    if let Some(fitted) = screen
        .map(|screen| size.min(screen - vec2(0.0, 64.0)))
        .filter(|&fitted| fitted != size && fitted.y > 0.0)
    {
        context.send_viewport_cmd(ViewportCommand::InnerSize(fitted));
    }
}
