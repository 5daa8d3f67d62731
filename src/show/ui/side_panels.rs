//! Whether the panels at the window's sides are open. They fold by themselves where the view needs the room.

use egui::{Button, Key, Rect, Stroke, StrokeKind, Ui, vec2};

use super::theme;

const NAMES: [&str; 2] = ["Left panel", "Right panel"];
pub const KEYS: [Key; 2] = [Key::OpenBracket, Key::CloseBracket];
/// About what one open panel takes.
const PANEL_WIDTH: f32 = 290.0;
/// The width that one view needs, and that two side by side do.
const VIEW_WIDTHS: [f32; 2] = [540.0, 900.0];

/// Each pair is the left panel's and the right one's.
#[derive(Default)]
pub struct SidePanels {
    pub are_open: [bool; 2],
    /// Where the user has overruled the automatic choice. A panel that was opened may fold again when `room` changes.
    chosen: [Option<bool>; 2],
    /// How many panels there is room for, and whether the view is split.
    room: (usize, bool),
    /// Whether two open panels would leave no usable view.
    is_cramped: bool,
}

impl SidePanels {
    pub fn follow(&mut self, width: f32, is_split: bool, is_wide: bool) {
        let count = (((width - VIEW_WIDTHS[usize::from(is_split || is_wide)]) / PANEL_WIDTH) as usize).min(2);
        if std::mem::replace(&mut self.room, (count, is_split)) != self.room {
            self.chosen = self.chosen.map(|is_open| is_open.filter(|is_open| !is_open));
        }
        self.is_cramped = width < VIEW_WIDTHS[0] + 2.0 * PANEL_WIDTH;
        // One view is mostly used with the problem editor, and two with the selected run's figures.
        let needed = if is_split { [2, 1] } else { [1, 2] };
        self.are_open = [0, 1].map(|side| self.chosen[side].unwrap_or(count >= needed[side]));
    }

    pub fn toggle(&mut self, side: usize) {
        self.are_open[side] ^= true;
        self.are_open[1 - side] &= !(self.are_open[side] && self.is_cramped);
        self.chosen = self.are_open.map(Some);
    }

    /// A button that looks like the window with that panel open or folded.
    pub fn button(&mut self, ui: &mut Ui, side: usize) {
        let button = ui.add(Button::new("").min_size(vec2(26.0, 22.0)).frame_when_inactive(false));
        let (icon, palette) =
            (Rect::from_center_size(button.rect.center(), vec2(15.0, 12.0)), theme::palette(ui));
        let panel =
            if side == 0 { icon.with_max_x(icon.left() + 6.0) } else { icon.with_min_x(icon.right() - 6.0) };
        let (colour, is_open) =
            (if button.hovered() { palette.strong_text } else { palette.weak_text }, self.are_open[side]);
        ui.painter().rect_stroke(icon, 2.0, Stroke::new(1.0, colour), StrokeKind::Inside);
        ui.painter().rect_filled(panel, 2.0, colour.gamma_multiply(if is_open { 1.0 } else { 0.25 }));
        let keys =
            ui.ctx().format_shortcut(&egui::KeyboardShortcut::new(egui::Modifiers::COMMAND, KEYS[side]));
        let help =
            format!("{} the {} ({keys})", if is_open { "Fold" } else { "Open" }, NAMES[side].to_lowercase());
        if button.accessible_name(NAMES[side]).on_hover_text(help).clicked() {
            self.toggle(side);
        }
    }
}
