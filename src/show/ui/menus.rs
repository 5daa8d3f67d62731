//! The bar above everything: menus, the device, and the controls that start and stop measuring.

use egui::{
    Align, Button, Context, Key, KeyboardShortcut, Layout, MenuBar, Modifiers, ThemePreference, Ui, vec2,
};

use super::command::FileAction;
use super::controller::Controller;
use super::device_menu::DeviceMenu;
use super::search::Search;
use super::side_panels::{self, SidePanels};
use super::state::{State, Subject};
use super::tabs::Tabs;
use super::view::About;
use super::widgets::file_name;
use super::{Command, presentation, widgets};
use crate::measure::harness::CacheState;
use crate::measure::session::ConfigFolder;
use crate::measure::worker::Pool;

/// The widths from which the bar fits on one row, and has room for the program's name too.
const ONE_ROW: f32 = 800.0;
const ROOMY: f32 = 1050.0;

const fn shortcut(key: Key) -> KeyboardShortcut {
    KeyboardShortcut::new(Modifiers::COMMAND, key)
}

/// A menu item's text, shortcut and command.
type Item = (&'static str, KeyboardShortcut, fn() -> Command);

const OPEN: Item = ("Open…", shortcut(Key::O), || Command::choose(FileAction::Open));
const SAVE: Item = ("Save", shortcut(Key::S), || Command::Save);
const SAVE_AS: Item =
    ("Save as…", KeyboardShortcut::new(Modifiers::COMMAND.plus(Modifiers::SHIFT), Key::S), || {
        Command::choose(FileAction::Save)
    });
const QUIT: Item = ("Quit", shortcut(Key::Q), || Command::Quit);
const RUN: Item = ("Run", shortcut(Key::R), || Command::Run);
const STOP: Item = ("Stop", shortcut(Key::Period), || Command::Stop);
const UNDO: Item = ("Undo", shortcut(Key::Z), || Command::Undo);
const REDO: Item =
    ("Redo", KeyboardShortcut::new(Modifiers::COMMAND.plus(Modifiers::SHIFT), Key::Z), || Command::Redo);
const SEARCH: KeyboardShortcut = shortcut(Key::F);
/// The tenth view is Timeline. Ctrl+0 is egui's, for normal text.
const VIEW_KEYS: [Key; 10] = [
    Key::Num1,
    Key::Num2,
    Key::Num3,
    Key::Num4,
    Key::Num5,
    Key::Num6,
    Key::Num7,
    Key::Num8,
    Key::Num9,
    Key::T,
];

/// What the menus act on directly, since it is no part of the state.
pub struct Parts<'a> {
    pub device_menu: &'a mut DeviceMenu,
    pub side_panels: &'a mut SidePanels,
    pub search: &'a mut Option<Search>,
}

pub fn show(
    ui: &mut Ui,
    state: &State,
    controller: &Controller,
    tabs: &Tabs,
    parts: Parts<'_>,
    commands: &mut Vec<Command>,
) {
    let views: Vec<About> = tabs.views.iter().map(|view| view.about()).collect();
    let (padding, width) = (ui.spacing().button_padding, ui.available_width());
    let mut measuring = |ui: &mut Ui, commands: &mut Vec<Command>| {
        run_controls(ui, state, tabs, &controller.pool, commands);
        ui.separator();
        let room = vec2(ui.available_width().min(340.0), ui.spacing().interact_size.y);
        ui.allocate_ui_with_layout(room, Layout::right_to_left(Align::Center), |ui| {
            parts.device_menu.show(ui, state, &controller.launchers, commands)
        });
    };
    MenuBar::new().ui(ui, |ui| {
        ui.spacing_mut().button_padding = padding;
        if width > ROOMY {
            widgets::title(ui, "convscope");
        }
        let has_chart = tabs.shown(state).chart_title(state).is_some();
        ui.menu_button("File", |ui| file_menu(ui, state, &controller.files.config, has_chart, commands));
        ui.menu_button("Edit", |ui| edit_menu(ui, state, commands));
        ui.menu_button("View", |ui| view_menu(ui, &views, commands));
        ui.menu_button("Help", |ui| ui.vertical(|ui| help_menu(ui, &views)));
        let help = format!("Find a run, a layer or a preset ({})", ui.ctx().format_shortcut(&SEARCH));
        if ui.button("Search").on_hover_text(help).clicked() {
            *parts.search = Some(Search::open(ui.ctx(), state));
        }
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            ui.scope(|ui| {
                ui.spacing_mut().item_spacing.x = 0.0;
                [1, 0].into_iter().for_each(|side| parts.side_panels.button(ui, side));
            });
            if width >= ONE_ROW {
                measuring(ui, commands);
            }
        });
    });
    if width < ONE_ROW {
        ui.horizontal(|ui| {
            ui.with_layout(Layout::right_to_left(Align::Center), |ui| measuring(ui, commands))
        });
    }
}

pub fn shortcuts(
    context: &Context,
    state: &State,
    tabs: &Tabs,
    parts: &mut Parts<'_>,
    commands: &mut Vec<Command>,
) {
    let is_pressed = |shortcut| context.input_mut(|input| input.consume_shortcut(&shortcut));
    // A text field has an undo of its own. egui lets Ctrl+S match Ctrl+Shift+S too, so Shift is tried first.
    let history =
        [REDO, ("", shortcut(Key::Y), REDO.2), UNDO].into_iter().filter(|_| !context.text_edit_focused());
    let run = tabs.shows(state, Subject::Problem).then_some(RUN);
    let items = history.chain([SAVE_AS, OPEN, SAVE, QUIT, STOP]).chain(run);
    commands.extend(items.filter(|item| is_pressed(item.1)).map(|item| item.2()));
    let views = tabs.views.iter().zip(VIEW_KEYS).filter(|(_, key)| is_pressed(shortcut(*key)));
    commands.extend(views.map(|(view, _)| view.about().show_command()));
    for side in (0..2).filter(|&side| is_pressed(shortcut(side_panels::KEYS[side]))) {
        parts.side_panels.toggle(side);
    }
    if is_pressed(SEARCH) {
        parts.search.get_or_insert_with(|| Search::open(context, state));
    }
}

fn edit_menu(ui: &mut Ui, state: &State, commands: &mut Vec<Command>) {
    for ((name, shortcut, command), subject) in [UNDO, REDO].into_iter().zip(state.history.subjects()) {
        let text = subject.map_or(name.to_owned(), |subject| format!("{name} the change to {subject}"));
        let button = Button::new(text).shortcut_text(ui.ctx().format_shortcut(&shortcut));
        let why_not = subject.is_none().then(|| format!("There is nothing to {}", name.to_lowercase()));
        commands.extend(widgets::action(ui, button, "", why_not.as_deref()).then(command));
    }
}

fn item(ui: &mut Ui, (name, shortcut, command): Item) -> Option<Command> {
    ui.add(Button::new(name).shortcut_text(ui.ctx().format_shortcut(&shortcut))).clicked().then(command)
}

fn file_menu(
    ui: &mut Ui,
    state: &State,
    config: &ConfigFolder,
    has_chart: bool,
    commands: &mut Vec<Command>,
) {
    commands.extend(item(ui, OPEN));
    commands.extend(ui.button("New kernel…").clicked().then(|| Command::new_kernel(state)));
    ui.menu_button("Open recent", |ui| {
        let recent = config.recent();
        if recent.is_empty() {
            ui.weak("Files that you open or save appear here.");
        }
        for path in recent {
            let button = ui.button(file_name(&path)).on_hover_text(path.display().to_string());
            commands.extend(button.clicked().then_some(Command::Use(FileAction::Open, path)));
        }
    });
    commands.extend([SAVE, SAVE_AS].map(|each| item(ui, each)).into_iter().flatten());
    ui.separator();
    for (name, action) in
        [("Open a typed path…", FileAction::Open), ("Save to a typed path…", FileAction::Save)]
    {
        commands.extend(ui.button(name).clicked().then_some(Command::Choose { action, is_typed: true }));
    }
    ui.separator();
    let no_runs = state.shown_runs().next().is_none().then_some("There are no runs yet");
    let no_chart = (!has_chart).then_some("This view has no chart: save it as a picture");
    for (name, action, why_not) in [
        ("Export the chart…", FileAction::ExportChart, no_chart),
        ("Export the runs as a table…", FileAction::ExportTable, no_runs),
        ("Export a report…", FileAction::ExportReport, no_runs),
        ("Save the view as a picture…", FileAction::Screenshot, None),
    ] {
        commands
            .extend(widgets::action(ui, Button::new(name), "", why_not).then_some(Command::choose(action)));
    }
    ui.separator();
    commands.extend(item(ui, QUIT));
}

fn view_menu(ui: &mut Ui, views: &[About], commands: &mut Vec<Command>) {
    for (index, view) in views.iter().enumerate() {
        let keys = VIEW_KEYS.get(index).map(|key| ui.ctx().format_shortcut(&shortcut(*key)));
        let button = Button::new(view.title).shortcut_text(keys.unwrap_or_default());
        commands.extend(ui.add(button).clicked().then(|| view.show_command()));
    }
    ui.separator();
    if ui
        .add(Button::new("Present").shortcut_text(ui.ctx().format_shortcut(&presentation::SHORTCUT)))
        .clicked()
    {
        presentation::toggle(ui.ctx());
    }
    ui.separator();
    let current = ui.ctx().options(|options| options.theme_preference);
    for (name, preference) in [
        ("Dark", ThemePreference::Dark),
        ("Light", ThemePreference::Light),
        ("As the system", ThemePreference::System),
    ] {
        if ui.radio(current == preference, name).clicked() {
            ui.ctx().set_theme(preference);
        }
    }
}

fn help_menu(ui: &mut Ui, views: &[About]) {
    ui.set_width(360.0);
    widgets::title(ui, concat!("convscope ", env!("CARGO_PKG_VERSION")));
    ui.label("Drag a field, or type or paste a layer, and each algorithm is verified against f64 and timed.");
    for view in views {
        widgets::field(ui, view.title, |ui| ui.add(egui::Label::new(view.summary).wrap()));
    }
    ui.label("Drop a session, a picture, an ONNX model, a layer's weights or your own kernel on the window to open it.");
    widgets::hint(ui, "In a terminal, convscope doctor lists the devices and libraries that were found.");
}

/// These are laid out from right to left.
fn run_controls(ui: &mut Ui, state: &State, tabs: &Tabs, pool: &Pool, commands: &mut Vec<Command>) {
    let is_hidden = !tabs.shows(state, Subject::Problem);
    let cannot_run = state.why_not_runnable().or(is_hidden.then_some("This view does not show the problem"));
    let is_gpu = state.shows_gpu();
    let cannot_tune = cannot_run.or((!is_gpu).then_some("Only GPU kernels have tuning options"));
    for (button, help, why_not, command) in [
        (
            Button::new("Stop"),
            "Stop measuring",
            (pool.job_count() == 0).then_some("Nothing is running"),
            Command::Stop,
        ),
        (
            Button::new("Tune"),
            "Search each algorithm's tuning options, and remember the fastest",
            cannot_tune,
            Command::Tune,
        ),
        (
            widgets::primary_unless(ui, "Run", cannot_run),
            "Measure this problem again",
            cannot_run,
            Command::Run,
        ),
    ] {
        commands.extend(widgets::action(ui, button, help, why_not).then_some(command));
    }
    let (mut is_live, mut is_cold) = (state.is_live, state.is_cold());
    if ui.checkbox(&mut is_live, "Live").on_hover_text("Measure whenever something changes").changed() {
        commands.push(Command::SetLive(is_live));
    }
    if ui
        .checkbox(&mut is_cold, "Cold cache")
        .on_hover_text("Clear the last-level cache before each sample")
        .changed()
    {
        commands.push(Command::SetCache(if is_cold { CacheState::Cold } else { CacheState::Warm }));
    }
}
