//! Presenting: the view alone, on the whole screen, in large type.

use egui::{Align2, Area, Context, Id, Key, KeyboardShortcut, Modifiers, Vec2, ViewportCommand, vec2};

use super::widgets;

pub const SHORTCUT: KeyboardShortcut = KeyboardShortcut::new(Modifiers::NONE, Key::F11);
/// The screen is zoomed until it is this large in points, so that type is as large on any projector.
const SCREEN: Vec2 = vec2(960.0, 540.0);

/// The zoom to go back to. It is stored with egui's own, so that a window that is closed while presenting
/// does not open zoomed.
fn zoom_before(context: &Context) -> Option<f32> {
    context.data_mut(|data| data.get_persisted::<Option<f32>>(id())).flatten()
}

fn id() -> Id {
    Id::unique("presentation")
}

pub fn is_on(context: &Context) -> bool {
    zoom_before(context).is_some()
}

pub fn toggle(context: &Context) {
    let (before, zoom) = (zoom_before(context), context.zoom_factor());
    let screen = context.input(|input| input.viewport().monitor_size.unwrap_or(input.viewport_rect().size()));
    context.set_zoom_factor(before.unwrap_or(zoom * (screen / SCREEN).min_elem().max(1.0)));
    context.data_mut(|data| data.insert_persisted(id(), before.is_none().then_some(zoom)));
    context.send_viewport_cmd(ViewportCommand::Fullscreen(before.is_none()));
}

/// Takes F11, and Escape. While presenting, a button to leave appears when the pointer is at the top.
pub fn follow(context: &Context) {
    let mut is_toggled = context.input_mut(|input| input.consume_shortcut(&SHORTCUT));
    if is_on(context) {
        is_toggled |= context.cumulative_frame_nr() == 0;
        is_toggled |= widgets::is_escaped(context) && !was_typing(context);
        if context.pointer_hover_pos().is_some_and(|pointer| pointer.y < 44.0) {
            let corner = Area::new(id()).anchor(Align2::RIGHT_TOP, vec2(-12.0, 12.0));
            is_toggled |= corner.show(context, |ui| ui.button("Leave (Esc)").clicked()).inner;
        }
    }
    if is_toggled {
        toggle(context);
    }
}

/// Escape has taken the focus from a text field before a frame begins, so this looks at the frame before.
fn was_typing(context: &Context) -> bool {
    context.data(|data| data.get_temp(id().with("typing"))).unwrap_or(false)
}

/// To be called at the end of each frame.
pub fn note_typing(context: &Context) {
    let is_typing = context.text_edit_focused();
    context.data_mut(|data| data.insert_temp(id().with("typing"), is_typing));
}
