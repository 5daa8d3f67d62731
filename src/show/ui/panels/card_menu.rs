//! Choosing the second card: a measured device, a data sheet, or ceilings that the user types.

use egui::{ComboBox, DragValue, Ui};

use crate::measure::analysis::{Card, DATA_SHEETS};
use crate::measure::session::RECORDING;
use crate::measure::session::view_state::TypedCeilings;
use crate::show::ui::state::State;
use crate::show::ui::{Command, widgets};
use crate::units;

pub fn show(ui: &mut Ui, state: &State, width: f32, commands: &mut Vec<Command>) {
    let settings = &state.view_state.roofline;
    let mut name = settings.overlay.clone();
    widgets::make_room(ui, width);
    let other = name.clone().filter(|name| state.device().is_none_or(|shown| shown.name != *name));
    let list = ComboBox::from_id_salt("overlay").selected_text(other.unwrap_or("Another card".into()));
    let list = ui.allocate_ui(egui::vec2(width, 22.0), |ui| {
        list.width(width).height(480.0).truncate().show_ui(ui, |ui| choices(ui, state, &mut name)).response
    });
    list.inner
        .accessible_name("Another card")
        .on_hover_text("Show a second card's roofs, and the bound that they set");
    if name != settings.overlay {
        commands.push(Command::adjust(|view_state| view_state.roofline.overlay = name));
    }
}

fn choices(ui: &mut Ui, state: &State, name: &mut Option<String>) {
    ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Extend);
    ui.selectable_value(name, None, "No other card");
    let devices = state.runs.devices().iter().chain(RECORDING.devices()).map(|device| &device.name);
    let mut devices = crate::measure::session::distinct(devices);
    devices.retain(|other| state.device().is_none_or(|shown| shown.name != **other));
    if !devices.is_empty() {
        widgets::hint(ui, "Measured");
    }
    devices.into_iter().for_each(|device| drop(ui.selectable_value(name, Some(device.clone()), device)));
    widgets::hint(ui, "From data sheets");
    for sheet in &DATA_SHEETS {
        ui.selectable_value(name, Some(sheet.name.into()), sheet.name)
            .on_hover_text(format!("From {}", sheet.source));
    }
    widgets::hint(ui, "Your own");
    ui.selectable_value(name, Some(Card::TYPED.into()), "Type its ceilings…");
}

/// The typed card's rates, if that is the chosen one.
pub fn typed_ceilings(ui: &mut Ui, state: &State, commands: &mut Vec<Command>) {
    let settings = &state.view_state.roofline;
    if settings.overlay.as_deref() != Some(Card::TYPED) {
        return;
    }
    let old = settings.typed_ceilings.unwrap_or_default();
    let (mut new, mut tensor) = (old, old.tensor_flops_per_s.unwrap_or(0.0));
    let (least, most) = TypedCeilings::RATES.into_inner();
    for (name, rate, unit, suffix, least) in [
        ("DRAM", &mut new.dram_bytes_per_s, 1e9, " GB/s", least),
        ("f32", &mut new.f32_flops_per_s, 1e12, " TFLOP/s", least),
        ("Tensor cores", &mut tensor, 1e12, " TFLOP/s", 0.0),
    ] {
        let mut value = *rate / unit;
        let speed = (value / 100.0).max(0.01);
        let number = DragValue::new(&mut value).range(least / unit..=most / unit).speed(speed).suffix(suffix);
        let number = number.custom_formatter(|value, _| units::figure(value)).update_while_editing(false);
        widgets::make_room(ui, 200.0);
        let number = widgets::field(ui, name, |ui| ui.add(number)).accessible_name(format!("Typed {name}"));
        if number.changed() && value.is_finite() {
            *rate = (value * unit).clamp(least, most);
        }
        if least == 0.0 {
            number
                .on_hover_text("Dense f16 with f32 accumulation, or 0 for none. TF32 is taken as half of it");
        }
    }
    new.tensor_flops_per_s = (tensor >= least).then_some(tensor);
    if new != old {
        commands.push(Command::edit(move |view_state| view_state.roofline.typed_ceilings = Some(new)));
    }
}
