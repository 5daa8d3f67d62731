//! Small pieces that several views share.

use std::f32::consts::TAU;

use egui::{
    Align, Button, Color32, ComboBox, Label, Layout, Painter, Pos2, Response, RichText, Sense, Shape, Stroke,
    Ui, Vec2, vec2,
};

use super::theme;
use crate::algorithms::REGISTRY;

const LABEL_WIDTH: f32 = 72.0;

/// An algorithm's colour and shape, which are the same in every view.
#[derive(Clone, Copy)]
pub struct Marker {
    pub colour: Color32,
    corners: usize,
    turn: f32,
}

impl Marker {
    pub fn of(ui: &Ui, algorithm: &str) -> Self {
        const SHAPES: [(usize, f32); 5] = [(4, 0.125), (3, 0.75), (24, 0.0), (4, 0.0), (3, 0.25)];
        let palette = theme::palette(ui);
        let index = REGISTRY.iter().position(|known| known.name == algorithm);
        let (corners, turn) = SHAPES[index.unwrap_or(0) % SHAPES.len()];
        Self {
            colour: index.map_or(palette.weak_text, |index| palette.series[index % palette.series.len()]),
            corners,
            turn,
        }
    }

    pub fn faded(self, opacity: f32) -> Self {
        Self { colour: self.colour.gamma_multiply(opacity), ..self }
    }

    pub fn paint(self, painter: &Painter, centre: Pos2, radius: f32, is_solid: bool) {
        // Shapes of few corners reach further, so that all look as large.
        let reach = radius * (1.0 + 3.2 / (self.corners * self.corners) as f32);
        let corner =
            |index| centre + reach * Vec2::angled(TAU * (self.turn + index as f32 / self.corners as f32));
        let corners = (0..self.corners).map(corner).collect();
        painter.add(match is_solid {
            true => Shape::convex_polygon(corners, self.colour, Stroke::NONE),
            false => Shape::closed_line(corners, Stroke::new(1.5, self.colour)),
        });
    }

    pub fn show(self, ui: &mut Ui) {
        let (rect, _) = ui.allocate_exact_size(vec2(10.0, 14.0), Sense::hover());
        self.paint(ui.painter(), rect.center(), 4.0, true);
    }
}

pub fn title(ui: &mut Ui, text: &str) {
    ui.label(RichText::new(text).font(theme::strong_font(12.5)).color(theme::palette(ui).strong_text));
}

/// A title under a line, between the parts of a panel.
pub fn section(ui: &mut Ui, text: &str) {
    ui.add_space(2.0);
    ui.separator();
    title(ui, text);
}

pub fn hint(ui: &mut Ui, text: impl Into<String>) -> Response {
    ui.add(Label::new(RichText::new(text).small().weak()).wrap())
}

pub fn primary_button(ui: &Ui, text: &str) -> Button<'static> {
    let palette = theme::palette(ui);
    Button::new(RichText::new(text).color(palette.on_accent)).fill(palette.accent)
}

/// A name on the left and a figure on the right.
pub fn figure(ui: &mut Ui, name: &str, value: impl Into<String>) -> Response {
    let row = ui.allocate_ui_with_layout(
        vec2(ui.available_width(), 15.0),
        Layout::right_to_left(Align::Center),
        |ui| {
            ui.label(RichText::new(value).color(theme::palette(ui).strong_text));
            ui.with_layout(Layout::left_to_right(Align::Center), |ui| {
                ui.add(Label::new(RichText::new(name).weak()).truncate())
            });
        },
    );
    row.response
}

/// A name in a column of its own, and then its controls.
pub fn field<R>(ui: &mut Ui, name: &str, controls: impl FnOnce(&mut Ui) -> R) -> R {
    let row = ui.horizontal(|ui| {
        ui.allocate_ui_with_layout(vec2(LABEL_WIDTH, 22.0), Layout::left_to_right(Align::Center), |ui| {
            ui.set_min_width(LABEL_WIDTH);
            ui.weak(name);
        });
        controls(ui)
    });
    row.inner
}

/// A drop-down list that fills the rest of its row.
pub fn choice<T: Copy + PartialEq>(
    ui: &mut Ui,
    name: &str,
    value: &mut T,
    all: &[T],
    text: impl Fn(T) -> &'static str,
) -> Response {
    let list =
        ComboBox::from_id_salt(name).width(ui.available_width()).height(400.0).selected_text(text(*value));
    let shown = list.show_ui(ui, |ui| {
        for &option in all {
            ui.selectable_value(value, option, text(option));
        }
    });
    shown.response.accessible_name(name)
}
