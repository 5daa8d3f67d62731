//! Small pieces that several views share.

use std::path::Path;

use egui::{
    Align, Button, ComboBox, Context, DragValue, Id, Label, Layout, Modal, Panel, Response, RichText,
    ScrollArea, Sense, Shape, Stroke, Ui, vec2,
};

use super::theme;
use crate::compute::problem::{Family, Mode, Problem, Wavelet};
use crate::show::chart::drawing::{Font, Marker};

const LABEL_WIDTH: f32 = 72.0;

/// The panel at the window's left. Each `id` keeps its own scroll position, and all share one width.
pub fn left_panel(ui: &mut Ui, id: &str, contents: impl FnOnce(&mut Ui)) {
    scrolling(ui, Panel::left("left").default_size(290.0).size_range(widths(ui, 290.0, 400.0)), id, contents);
}

pub fn right_panel(ui: &mut Ui, id: &str, contents: impl FnOnce(&mut Ui)) {
    scrolling(
        ui,
        Panel::right("right").default_size(284.0).size_range(widths(ui, 260.0, 480.0)),
        id,
        contents,
    );
}

/// The right panel, for two columns of figures.
pub fn wide_right_panel(ui: &mut Ui, id: &str, contents: impl FnOnce(&mut Ui)) {
    scrolling(
        ui,
        Panel::right("wide").default_size(380.0).size_range(widths(ui, 300.0, 520.0)),
        id,
        contents,
    );
}

/// A panel takes no more than a third of the window, unless it needs that.
fn widths(ui: &Ui, least: f32, most: f32) -> std::ops::RangeInclusive<f32> {
    least..=(ui.ctx().content_rect().width() / 3.0).clamp(least, most)
}

/// Starts a new row unless this much is left of the present one. egui wraps only what it can measure first.
pub fn make_room(ui: &mut Ui, width: f32) {
    if ui.layout().main_wrap() && ui.available_size_before_wrap().x < width {
        ui.end_row();
    }
}

/// Whether Escape was pressed, with no menu or dialog open to take it.
pub fn is_escaped(context: &Context) -> bool {
    let is_taken = context.any_popup_open() || context.memory(|memory| memory.top_modal_layer().is_some());
    !is_taken && context.input(|input| input.key_pressed(egui::Key::Escape))
}

fn scrolling(ui: &mut Ui, panel: Panel, id: &str, contents: impl FnOnce(&mut Ui)) {
    let panel = panel.frame(theme::panel(ui));
    panel.show(ui, |ui| {
        // In a child, or rounding would widen the panel by a pixel each time that its scroll bar slides in.
        let mut child = ui.new_child(egui::UiBuilder::new());
        ScrollArea::vertical().id_salt(id).auto_shrink(false).show(&mut child, contents);
        ui.take_available_space();
    });
}

pub fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into_owned()
}

/// Such as `bf16 nhwc train`.
pub fn type_layout_pass(problem: &Problem) -> String {
    format!("{} {} {}", problem.dtype.name(), problem.layout.name(), problem.pass.name())
}

pub fn marker(ui: &mut Ui, algorithm: &str) {
    let (marker, (rect, _)) =
        (Marker::of(theme::palette(ui), algorithm), ui.allocate_exact_size(vec2(10.0, 14.0), Sense::hover()));
    ui.painter().add(Shape::convex_polygon(marker.outline(rect.center(), 4.0), marker.colour, Stroke::NONE));
}

pub fn title(ui: &mut Ui, text: &str) {
    ui.label(RichText::new(text).font(theme::font(Font::STRONG)).color(theme::palette(ui).strong_text));
}

/// A title under a line, between the parts of a panel.
pub fn section(ui: &mut Ui, text: &str) {
    ui.add_space(2.0);
    ui.separator();
    title(ui, text);
}

/// A section title with controls at its right.
pub fn section_with<R>(ui: &mut Ui, text: &str, right: impl FnOnce(&mut Ui) -> R) {
    ui.separator();
    ui.horizontal(|ui| {
        title(ui, text);
        ui.with_layout(Layout::right_to_left(Align::Center), right);
    });
}

/// Fills a view that has nothing to show with the reason, and with what to do next.
pub fn empty(ui: &mut Ui, heading: &str, advice: &str) {
    let room = ui.available_rect_before_wrap();
    let rect = egui::Rect::from_center_size(room.center(), vec2(room.width().min(420.0), 90.0));
    ui.scope_builder(egui::UiBuilder::new().max_rect(rect).layout(Layout::top_down(Align::Center)), |ui| {
        ui.label(RichText::new(heading).heading().color(theme::palette(ui).text));
        ui.weak(advice);
    });
}

pub fn nothing_ticked(ui: &mut Ui) {
    empty(ui, "No algorithm to show", "Tick one that applies in the list on the left.");
}

pub fn capitalised(text: &str) -> String {
    text.chars().take(1).flat_map(char::to_uppercase).chain(text.chars().skip(1)).collect()
}

/// A button that is disabled, with the reason as its tooltip, when `why_not` is given. Returns whether it
/// was clicked.
pub fn action(ui: &mut Ui, button: Button<'_>, help: &str, why_not: Option<&str>) -> bool {
    let response =
        ui.add_enabled(why_not.is_none(), button).on_disabled_hover_text(why_not.unwrap_or_default());
    if help.is_empty() { response } else { response.on_hover_text(help) }.clicked()
}

/// Buttons side by side, of which one is chosen. Returns whether that changed.
pub fn segments<T: Copy + PartialEq>(ui: &mut Ui, value: &mut T, all: &[(T, &str)]) -> bool {
    let (before, frame) = (*value, egui::Frame::new().fill(theme::palette(ui).control).corner_radius(4));
    make_room(
        ui,
        all.iter().map(|(_, name)| Font::BODY.measure(name).x + 2.0 * ui.spacing().button_padding.x).sum(),
    );
    frame.show(ui, |ui| {
        ui.spacing_mut().item_spacing.x = 0.0;
        ui.horizontal(|ui| {
            all.iter().for_each(|&(option, name)| drop(ui.selectable_value(value, option, name)))
        });
    });
    *value != before
}

/// Returns the dialog's answer, which is `escape` if the user presses Escape or clicks outside it.
pub fn modal<T>(context: &Context, escape: T, contents: impl FnOnce(&mut Ui) -> Option<T>) -> Option<T> {
    let frame = egui::Frame::popup(&context.global_style()).inner_margin(16);
    let modal = Modal::new(Id::unique("dialog")).frame(frame).show(context, |ui| {
        ui.set_width(440_f32.min(context.content_rect().width() - 60.0));
        ui.spacing_mut().item_spacing.y = 10.0;
        contents(ui)
    });
    if modal.should_close() { Some(escape) } else { modal.inner }
}

pub fn hint(ui: &mut Ui, text: impl Into<String>) -> Response {
    ui.add(Label::new(RichText::new(text).small().weak()).wrap())
}

pub fn small_button(text: impl Into<String>) -> Button<'static> {
    Button::new(RichText::new(text).small())
}

pub fn primary_button(ui: &Ui, text: &str) -> Button<'static> {
    let palette = theme::palette(ui);
    Button::new(RichText::new(text).color(palette.on_accent)).fill(palette.accent)
}

/// For an [`action`]. While that is disabled the button is plain, since faded text on the accent cannot be read.
pub fn primary_unless(ui: &Ui, text: &str, why_not: Option<&str>) -> Button<'static> {
    if why_not.is_some() { Button::new(text.to_owned()) } else { primary_button(ui, text) }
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
    let list = ComboBox::from_id_salt(name)
        .width(ui.available_width())
        .height(400.0)
        .truncate()
        .selected_text(text(*value));
    let shown = list.show_ui(ui, |ui| {
        for &option in all {
            ui.selectable_value(value, option, text(option));
        }
    });
    shown.response.accessible_name(name)
}

/// A row for the family, and one for the wavelet within it.
pub fn wavelet(ui: &mut Ui, wavelet: &mut Wavelet) {
    let mut family = wavelet.family();
    field(ui, "Family", |ui| choice(ui, "Family", &mut family, &Family::ALL, |family| family.name));
    let members = family.wavelets();
    if family != wavelet.family() {
        *wavelet = family.usual();
    }
    field(ui, "Wavelet", |ui| choice(ui, "Wavelet", wavelet, &members, Wavelet::name));
}

pub fn boundary(ui: &mut Ui, mode: &mut Mode) {
    let list = field(ui, "Boundary", |ui| choice(ui, "Boundary", mode, &Mode::ALL, Mode::name));
    list.on_hover_text(format!("Beyond an edge: {}", mode.in_words().to_lowercase()));
}

/// Numbers side by side, which can be dragged within a range. A value from the problem's text may lie
/// outside that range, and is left as it is.
pub fn counts<const COUNT: usize>(
    ui: &mut Ui,
    name: &str,
    values: [(&str, &mut usize); COUNT],
    least: usize,
    most: usize,
) {
    field(ui, name, |ui| {
        let width =
            (ui.available_width() + ui.spacing().item_spacing.x) / COUNT as f32 - ui.spacing().item_spacing.x;
        for (name, value) in values {
            let speed = (*value as f64 / 100.0).max(0.05);
            let number =
                DragValue::new(value).range(least..=most).clamp_existing_to_range(false).speed(speed);
            ui.spacing_mut().interact_size.x = width;
            ui.add_sized([width, 22.0], number.update_while_editing(false)).accessible_name(name);
        }
    });
}
