//! A row of tabs, and under it the view that the state names, alone or beside another.

use std::sync::Arc;

use egui::containers::menu::MenuButton;
use egui::{Button, Context, Label, Rect, RichText, ScrollArea, Ui, UiBuilder, Vec2, vec2};

use super::state::{RunsKey, Source, State, Subject};
use super::view::View;
use super::{Command, canvas, presentation, theme, widgets};
use crate::measure::profile::Run;
use crate::measure::session::view_state::Beside;
use crate::show::chart::drawing::{Drawing, Font};
use crate::show::export;

/// In less room than this, a view scrolls.
const LEAST_VIEW: Vec2 = vec2(390.0, 230.0);
const GAP: f32 = 20.0;

pub struct Tabs {
    pub views: Vec<Box<dyn View>>,
    /// Another instance of each view, for the other half of a split window.
    seconds: Vec<Box<dyn View>>,
    /// The state in which the pinned run is the selected one, with what it was made from.
    of_pinned: Option<(Arc<Run>, RunsKey, State)>,
}

impl Tabs {
    pub fn new(views: fn() -> Vec<Box<dyn View>>) -> Self {
        Self { views: views(), seconds: views(), of_pinned: None }
    }

    fn position(&self, state: &State) -> Option<usize> {
        position_in(&self.views, &state.view_state.view)
    }

    pub fn shown(&self, state: &State) -> &dyn View {
        &*self.views[self.position(state).unwrap_or(0)]
    }

    pub fn shown_mut(&mut self, state: &State) -> &mut dyn View {
        let position = self.position(state).unwrap_or(0);
        &mut *self.views[position]
    }

    pub fn shows(&self, state: &State, subject: Subject) -> bool {
        self.shown(state).about().subjects.contains(&subject)
    }

    /// Whether the shown view has a selected run, which a second view can share.
    pub fn has_selection(&self, state: &State) -> bool {
        [Subject::Problem, Subject::Suites, Subject::OtherSession]
            .into_iter()
            .any(|subject| self.shows(state, subject))
    }

    /// The position of the view that shares the window, if one does.
    pub fn second(&self, state: &State) -> Option<usize> {
        let shown = self.shown(state);
        let id = match state.view_state.beside.as_ref().filter(|_| self.has_selection(state))? {
            Beside::View(id) => Some(id.as_str()).filter(|id| *id != shown.about().id),
            Beside::Pinned => {
                Some(shown.about().id).filter(|_| shown.is_of_one_run() && state.view_state.pinned.is_some())
            }
        };
        position_in(&self.seconds, id?)
            .filter(|&second| self.seconds[second].about().subjects.contains(&Subject::Problem))
    }

    #[cfg(test)]
    pub fn is_behind(&self, state: &State) -> bool {
        self.shown(state).is_behind()
            || self.second(state).is_some_and(|second| self.seconds[second].is_behind())
            || self.of_pinned.as_ref().is_some_and(|(.., state)| state.is_planning())
    }

    /// Turns to the first view of a subject that is to be revealed. A session that names no view of this
    /// release opens on its suites if it shows some, and otherwise on its problem.
    pub fn follow(&mut self, context: &Context, state: &mut State) {
        let usual = if state.view_state.compare.suite.is_some() { Subject::Suites } else { Subject::Problem };
        let subject = match (self.position(state), state.to_reveal.take()) {
            (None, subject) => subject.or(Some(usual)),
            (Some(_), subject) => subject.filter(|&subject| !self.shows(state, subject)),
        };
        if let Some(view) =
            self.views.iter().find(|view| subject.is_some_and(|it| view.about().subjects.contains(&it)))
        {
            state.view_state.view = view.about().id.into();
        }
        self.follow_pinned(context, state);
    }

    fn follow_pinned(&mut self, context: &Context, state: &State) {
        let is_wanted = state.view_state.beside == Some(Beside::Pinned) && self.second(state).is_some();
        let Some(run) = state.view_state.pinned.clone().filter(|_| is_wanted) else {
            return self.of_pinned = None;
        };
        let (mut own, is_stale) = match self.of_pinned.take() {
            Some((old, key, own)) => (own, !Arc::ptr_eq(&old, &run) || key != state.runs_key()),
            None => (State::new(state.device_choice), true),
        };
        own.follow_pinned(state, &run, is_stale);
        own.follow_plans(context);
        self.of_pinned = Some((run, state.runs_key(), own));
    }

    /// Returns where the views are, without the tabs.
    pub fn show(&mut self, ui: &mut Ui, state: &State, commands: &mut Vec<Command>) -> Rect {
        match self.shown(state).chart_title(state).zip(state.filtered_runs()) {
            _ if !presentation::is_on(ui.ctx()) => self.row(ui, state, commands),
            // The panels that say what was measured, and where, are out of sight.
            Some((title, runs)) => widgets::title(ui, &format!("{title}  ·  {}", export::conditions(runs))),
            None => {}
        }
        let (rect, first) = (ui.available_rect_before_wrap(), self.position(state).unwrap_or(0));
        let lacks_device = state.device().is_none() && state.source == Source::Machine;
        match (self.second(state), &self.of_pinned) {
            _ if lacks_device && self.has_selection(state) => no_device(ui, state),
            (None, _) => pane(ui, rect, 0, None, &mut *self.views[first], state, commands),
            (Some(second), None) => {
                let [left, right] = halves(ui, rect);
                pane(ui, left, 0, None, &mut *self.views[first], state, commands);
                pane(ui, right, 1, None, &mut *self.seconds[second], state, commands);
            }
            (Some(second), Some((.., of_pinned))) => {
                let ([left, right], mut of_a) = (halves(ui, rect), Vec::new());
                pane(ui, left, 1, Some("A"), &mut *self.seconds[second], of_pinned, &mut of_a);
                pane(ui, right, 0, Some("B"), &mut *self.views[first], state, commands);
                commands.extend(of_a.into_iter().filter_map(|command| from_pane_a(command, of_pinned)));
            }
        }
        rect.expand2(vec2(f32::from(theme::PADDING) - 2.0, 4.0))
    }

    fn row(&self, ui: &mut Ui, state: &State, commands: &mut Vec<Command>) {
        let (palette, shown) = (theme::palette(ui), self.shown(state).about().id);
        let second = self.second(state).map(|second| self.seconds[second].about().id);
        let row = ui.horizontal_wrapped(|ui| {
            // By the window's width and not the view's, or the tabs would move whenever a side panel folds.
            let (size, padding) =
                if ui.ctx().content_rect().width() < 1440.0 { (12.5, 4.0) } else { (13.5, 8.0) };
            (ui.spacing_mut().item_spacing, ui.spacing_mut().button_padding.x) = (vec2(2.0, 8.0), padding);
            ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Extend);
            for about in self.views.iter().map(|view| view.about()) {
                let is_shown = about.id == shown || Some(about.id) == second;
                let colour = if is_shown { palette.strong_text } else { palette.weak_text };
                let text =
                    RichText::new(about.title).font(theme::font(Font { size, ..Font::STRONG })).color(colour);
                let tab = ui.add(Button::new(text).frame_when_inactive(false)).on_hover_text(about.summary);
                if is_shown {
                    let colour = if about.id == shown { palette.accent } else { palette.weak_text };
                    ui.painter().hline(
                        tab.rect.x_range().shrink(padding - 2.0),
                        tab.rect.bottom() + 3.0,
                        (2.0, colour),
                    );
                }
                commands.extend(tab.clicked().then(|| about.show_command()));
            }
            if self.has_selection(state) {
                widgets::make_room(ui, 68.0 + 2.0 * padding);
                ui.with_layout(egui::Layout::right_to_left(egui::Align::Center), |ui| {
                    let button = Button::selectable(second.is_some(), RichText::new("Side by side").small());
                    MenuButton::from_button(button).ui(ui, |ui| self.split_menu(ui, state, commands));
                });
            }
        });
        ui.painter().hline(ui.max_rect().x_range(), row.response.rect.bottom() + 4.5, (1.0, palette.line));
        ui.add_space(7.0);
    }

    fn split_menu(&self, ui: &mut Ui, state: &State, commands: &mut Vec<Command>) {
        let (shown, mut beside) = (self.shown(state), state.view_state.beside.clone());
        ui.selectable_value(&mut beside, None, "One view");
        for about in self.seconds.iter().map(|view| view.about()) {
            if about.subjects.contains(&Subject::Problem) && about.id != shown.about().id {
                ui.selectable_value(
                    &mut beside,
                    Some(Beside::View(about.id.into())),
                    format!("Beside {}", about.title),
                );
            }
        }
        ui.separator();
        let why_not = match state.view_state.pinned {
            _ if !shown.is_of_one_run() => Some("This view is the same for every selected run"),
            None => Some("Pin a run as A first, in the panel at the right"),
            Some(_) => None,
        };
        if widgets::action(
            ui,
            Button::selectable(beside == Some(Beside::Pinned), "This view for A and B"),
            "",
            why_not,
        ) {
            beside = Some(Beside::Pinned);
        }
        if beside != state.view_state.beside {
            commands.push(Command::adjust(|view_state| view_state.beside = beside));
        }
    }
}

fn position_in(views: &[Box<dyn View>], id: &str) -> Option<usize> {
    views.iter().position(|view| view.about().id.eq_ignore_ascii_case(id))
}

/// In A's half, selecting a run pins it. Nothing there changes B's problem or options.
fn from_pane_a(command: Command, of_pinned: &State) -> Option<Command> {
    match command {
        Command::Adjust(_) | Command::Edit(_) => Some(command),
        Command::Focus(index) => {
            let run =
                of_pinned.run_of(&of_pinned.choices[index]).filter(|run| run.measurement.is_some())?.clone();
            Some(Command::edit(|view_state| view_state.pinned = Some(run)))
        }
        _ => None,
    }
}

/// Side by side, unless the room is too narrow for that and high enough for one above the other.
fn halves(ui: &Ui, rect: Rect) -> [Rect; 2] {
    let (centre, stroke) = (rect.center(), (1.0, theme::palette(ui).line));
    if rect.width() < 2.0 * LEAST_VIEW.x + GAP && rect.height() > 2.0 * LEAST_VIEW.y + GAP {
        ui.painter().hline(rect.x_range(), centre.y, stroke);
        return [rect.with_max_y(centre.y - GAP / 2.0), rect.with_min_y(centre.y + GAP / 2.0)];
    }
    ui.painter().vline(centre.x, rect.y_range(), stroke);
    [rect.with_max_x(centre.x - GAP / 2.0), rect.with_min_x(centre.x + GAP / 2.0)]
}

fn pane(
    ui: &mut Ui,
    rect: Rect,
    number: usize,
    letter: Option<&str>,
    view: &mut dyn View,
    state: &State,
    commands: &mut Vec<Command>,
) {
    let ui = &mut ui.new_child(UiBuilder::new().id_salt((view.about().id, number)).max_rect(rect));
    ui.shrink_clip_rect(rect.expand(GAP / 2.0));
    if let Some((letter, choice)) = letter.zip(state.focused()) {
        let title = format!("{letter}: {} on {}", choice.selection, state.problem);
        ui.add(Label::new(RichText::new(&title).font(theme::font(Font::STRONG))).truncate());
        canvas::record(ui, || {
            let mut drawing = Drawing::new(vec2(rect.width(), 0.0), theme::palette(ui));
            drawing.heading(&title);
            state.filtered_runs().into_iter().for_each(|runs| drawing.paragraph(&export::conditions(runs)));
            drawing
        });
    }
    let room = ui.available_size();
    if room.x >= LEAST_VIEW.x && room.y >= LEAST_VIEW.y {
        return view.show(ui, state, commands);
    }
    let size = (room - Vec2::splat(ui.spacing().scroll.allocated_width())).max(LEAST_VIEW);
    ScrollArea::both().auto_shrink(false).show(ui, |ui| {
        ui.set_min_size(size);
        ui.set_max_size(size);
        view.show(ui, state, commands);
    });
}

fn no_device(ui: &mut Ui, state: &State) {
    match &state.device_error {
        None => {
            widgets::empty(ui, "Opening the device", "Its ceilings are measured first, which takes a moment.")
        }
        Some(cause) => widgets::empty(
            ui,
            "No device is open",
            &format!(
                "{}.\nChoose another at the top of the window, or look at the recorded runs.",
                widgets::capitalised(cause.trim_end_matches('.'))
            ),
        ),
    }
}
