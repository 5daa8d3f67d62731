//! The worked example: its slides, pointing at their numbers, and typing new ones.

use std::sync::Arc;
use std::time::Duration;

use egui::accesskit::Role;
use egui::text::{CCursor, CCursorRange};
use egui::{
    Align2, ComboBox, CursorIcon, Key, Rect, ScrollArea, Sense, TextEdit, Ui, UiBuilder, Vec2, WidgetInfo,
};

use super::stepper::{Stepper, Steps};
use crate::compute::plan::OptionSpec;
use crate::measure::session::view_state::{TilesState, TypedValue};
use crate::show::chart::worked::{Pointed, Slide, Slides};
use crate::show::export::slides;
use crate::show::ui::background::BackgroundValue;
use crate::show::ui::command::FileAction;
use crate::show::ui::panels::algorithm_list;
use crate::show::ui::state::{Examples, State};
use crate::show::ui::{Command, canvas, presentation, theme, widgets};

/// Long enough to read a step's sentence.
const PACE: Duration = Duration::from_millis(1800);
const LARGEST_TYPED: f64 = 1e4;

#[derive(Default)]
pub struct ByHand {
    pub slides: BackgroundValue<Examples, Result<Arc<Slides>, String>>,
    typing: Option<Typing>,
}

struct Typing {
    cell: Pointed,
    text: String,
    is_new: bool,
}

impl ByHand {
    pub fn show(
        &mut self,
        ui: &mut Ui,
        state: &State,
        tiles: &mut TilesState,
        stepper: &mut Stepper,
        zooms: impl FnOnce(&mut Ui, &mut TilesState),
        commands: &mut Vec<Command>,
    ) {
        if let Some(examples) = state.examples() {
            self.slides.follow(ui.ctx(), examples, |examples| examples.slides().map(Arc::new));
        }
        let slides = self.slides.value().cloned();
        ui.horizontal_wrapped(|ui| {
            zooms(ui, tiles);
            if let Some(Ok(slides)) = &slides {
                let steps =
                    Steps { count: slides.step_count(), unit_starts: &slides.unit_starts(), pace: PACE };
                tiles.step = stepper.show(ui, tiles.step, steps);
            }
            choices(ui, state, tiles, commands);
            if let Some(Ok(slides)) = &slides {
                actions(ui, state, slides, commands);
            }
        });
        match slides {
            None => widgets::empty(ui, "Working the example", ""),
            Some(Err(cause)) => widgets::empty(
                ui,
                "This cannot be worked by hand",
                &format!("{cause}\nChoose one of the examples above."),
            ),
            Some(Ok(slides)) => {
                let (room, bar) = (ui.available_size().floor(), ui.spacing().scroll.allocated_width());
                let mut slide = slides.slide(tiles.step, room);
                if (slide.size - room).max_elem() > 0.5 {
                    slide = slides.slide(tiles.step, room - Vec2::splat(bar));
                }
                let scrolls = [slide.size.x > ui.available_width(), slide.size.y > ui.available_height()];
                ScrollArea::new(scrolls).auto_shrink(false).show(ui, |ui| self.slide(ui, &slide, commands));
            }
        }
    }

    fn slide(&mut self, ui: &mut Ui, slide: &Slide<'_>, commands: &mut Vec<Command>) {
        let (rect, response) = ui.allocate_exact_size(slide.size, Sense::CLICK);
        let by = rect.min.round().to_vec2();
        let pointed = response.hover_pos().and_then(|pointer| slide.cell_at(pointer - by));
        let mut drawing = slide.draw(pointed, theme::palette(ui));
        // The hotspots are for screen readers. A tooltip would only repeat the slide, and cover it.
        for (number, spot) in std::mem::take(&mut drawing.spots).into_iter().enumerate() {
            let label = ui.interact(spot.area.translate(by), response.id.with(number), Sense::hover());
            label.widget_info(|| WidgetInfo::labeled(Role::Label, true, &spot.name));
        }
        canvas::paint(ui, response.id, by, &drawing);

        self.type_number(ui, slide, by, commands);
        let Some((column, cell)) = pointed else { return };
        let sheet = slide.columns[column].sheet;
        if sheet.typed_into(cell, 0.0).is_some() && response.on_hover_cursor(CursorIcon::Text).clicked() {
            self.typing =
                Some(Typing { cell: (column, cell), text: sheet.texts[cell].clone(), is_new: true });
            ui.ctx().request_repaint();
        }
    }

    /// A text field over the cell that was clicked. Enter or a click elsewhere takes the number.
    fn type_number(&mut self, ui: &mut Ui, slide: &Slide<'_>, by: Vec2, commands: &mut Vec<Command>) {
        let Some(mut typing @ Typing { cell: (column, cell), .. }) = self.typing.take() else { return };
        let Some(column) = slide.columns.get(column) else { return };
        let Some(placed) = column.matrices.iter().find(|placed| placed.matrix.cells().contains(&cell)) else {
            return;
        };
        let place = placed.rect_of(placed.matrix.position_of(cell)).translate(by);
        let place = Rect::from_center_size(place.center(), place.size().max(egui::vec2(52.0, 22.0)));
        let editor = TextEdit::singleline(&mut typing.text).align(Align2::CENTER_CENTER);
        let mut output =
            editor.min_size(place.size()).show(&mut ui.new_child(UiBuilder::new().max_rect(place)));
        let response = output.response.response.clone().accessible_name("Number");
        if std::mem::take(&mut typing.is_new) {
            let all = CCursorRange::two(CCursor::new(0), CCursor::new(typing.text.chars().count()));
            output.state.cursor.set_char_range(Some(all));
            output.state.store(ui.ctx(), response.id);
            response.request_focus();
        }
        if !response.lost_focus() {
            return self.typing = Some(typing);
        }
        if ui.input(|input| input.key_pressed(Key::Escape)) || typing.text == column.sheet.texts[cell] {
            return;
        }
        commands.extend(match parse(&typing.text) {
            Ok(value) => column.sheet.typed_into(cell, value).map(replace),
            Err(error) => Some(Command::Refuse(error)),
        });
    }
}

/// Takes numbers as the slides write them, too: with a true minus sign, or as a fraction.
fn parse(text: &str) -> Result<f64, String> {
    let plain = text.replace('−', "-");
    let (above, below) = plain.split_once('/').unwrap_or((&plain, "1"));
    match [above, below].map(|part| part.trim().parse::<f64>()) {
        [Ok(above), Ok(below)] if (above / below).abs() <= LARGEST_TYPED => Ok(above / below),
        _ => Err(format!(
            "'{text}' is not a number from −{LARGEST_TYPED} to {LARGEST_TYPED}, such as 3, -0.5 or 1/9"
        )),
    }
}

fn replace(new: TypedValue) -> Command {
    Command::edit(move |view_state| {
        view_state
            .typed_values
            .retain(|old| (old.problem, &old.operand, old.index) != (new.problem, &new.operand, new.index));
        view_state.typed_values.push(new);
    })
}

/// The algorithm to work beside this one, and this one's switches.
fn choices(ui: &mut Ui, state: &State, tiles: &mut TilesState, commands: &mut Vec<Command>) {
    let others = Vec::from_iter(state.other_examples().map(|planned| &planned.selection.algorithm));
    let text = tiles
        .beside
        .as_ref()
        .filter(|name| others.contains(name))
        .map_or("Alone".into(), |name| format!("Beside {name}"));
    widgets::make_room(ui, 140.0);
    let list = ComboBox::from_id_salt("beside").selected_text(text).width(40.0).show_ui(ui, |ui| {
        ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Extend);
        ui.selectable_value(&mut tiles.beside, None, "Alone");
        for name in others {
            ui.selectable_value(&mut tiles.beside, Some(name.clone()), format!("Beside {name}"));
        }
    });
    list.response
        .accessible_name("Another algorithm")
        .on_hover_text("Step a second algorithm beside this one");

    // Otherwise they are in the list of algorithms.
    if let Some(choice) = state.focused().filter(|_| presentation::is_on(ui.ctx())) {
        let mut selection = choice.selection.clone();
        let switches = choice.selection.definition().map(|algorithm| &algorithm.switches);
        for spec in switches.filter(|all| all.iter().all(OptionSpec::is_switch)).into_iter().flatten() {
            algorithm_list::switch(ui, spec, &mut selection);
        }
        commands
            .extend((selection != choice.selection).then_some(Command::SetSelection(state.focus, selection)));
    }
}

fn actions(ui: &mut Ui, state: &State, slides: &Slides, commands: &mut Vec<Command>) {
    let problem = slides.0[0].problem;
    if state.view_state.typed_values.iter().any(|typed| typed.problem == problem)
        && ui.button("Reset").on_hover_text("Take back the numbers that were typed").clicked()
    {
        commands.push(Command::edit(move |it| it.typed_values.retain(|typed| typed.problem != problem)));
    }
    if presentation::is_on(ui.ctx()) {
        return;
    }
    widgets::make_room(ui, 60.0);
    ui.menu_button("Export", |ui| {
        for (name, steps) in [
            ("This step…", slides::Steps::Shown),
            ("A file for each step…", slides::Steps::Each),
            ("An animation…", slides::Steps::Animated),
        ] {
            commands
                .extend(ui.button(name).clicked().then_some(Command::choose(FileAction::ExportSteps(steps))));
        }
    });
    if ui.button("Present").on_hover_text("Only this view, in large type (F11)").clicked() {
        presentation::toggle(ui.ctx());
    }
}
