//! The Roofline view: each run as a point under the device's measured ceilings.

use std::sync::Arc;

use egui::Ui;

use crate::measure::session::view_state::{Bytes, Flops};
use crate::show::chart::drawing::Click;
use crate::show::chart::roofline::{Role, Roofline};
use crate::show::ui::panels::card_menu;
use crate::show::ui::plot::{self, Wheel};
use crate::show::ui::state::{State, Subject};
use crate::show::ui::view::{About, View};
use crate::show::ui::{Command, theme, widgets};

#[derive(Default)]
pub struct RooflineView;

impl View for RooflineView {
    fn about(&self) -> About {
        About {
            id: "roofline",
            title: "Roofline",
            summary: "What limits each run. Higher is faster, and further right moves fewer bytes.",
            subjects: &[Subject::Problem],
        }
    }

    fn chart_title(&self, state: &State) -> Option<String> {
        Some(state.problem.to_string())
    }

    fn is_of_one_run(&self) -> bool {
        true
    }

    fn show(&mut self, ui: &mut Ui, state: &State, commands: &mut Vec<Command>) {
        let mut active = Vec::from_iter(state.active().map(|(index, _)| index));
        // A recording may have only the best few algorithms. The others' hollow points would bury them.
        let has_run = |index: usize| state.run_of(&state.choices[index]).is_some();
        if state.source.is_built_in() && active.iter().any(|&index| has_run(index)) {
            active.retain(|&index| has_run(index) || index == state.focus);
        }
        let current = active.iter().map(|&index| state.entry(index)).collect();
        let roofline = state
            .filtered_runs()
            .and_then(|runs| Roofline::of(state.problem, current, runs, &state.view_state));
        let Some(mut roofline) = roofline else {
            return widgets::empty(
                ui,
                "These runs have no ceilings",
                "Choose another device at the top of the window.",
            );
        };
        roofline.add_trail(state.trail_entries());
        ui.horizontal_wrapped(|ui| controls(ui, state, &roofline, commands));

        let (id, plot) = (ui.scope_id().with(&roofline.cards.own.name), roofline.plot(theme::palette(ui)));
        if let Some(Click::Select(index)) =
            plot::show(ui, "Roofline plot", id, &plot, ui.available_size(), Wheel::Zooms)
        {
            let run = roofline.entries[index].1.run.filter(|run| Some(&run.device) == state.device());
            let revisit = || Some(Command::Revisit(Arc::new(run?.clone())));
            commands.extend(active.get(index).map(|&index| Command::Focus(index)).or_else(revisit));
        }
    }
}

fn controls(ui: &mut Ui, state: &State, roofline: &Roofline<'_>, commands: &mut Vec<Command>) {
    let (mut settings, has_measured_bytes) = (roofline.settings.clone(), roofline.has_measured_bytes());
    ui.weak("FLOPs");
    widgets::segments(
        ui,
        &mut settings.flops,
        &[(Flops::Definition, "Definition"), (Flops::Executed, "Executed")],
    );
    if has_measured_bytes {
        widgets::make_room(ui, 190.0);
        ui.weak("Bytes");
        widgets::segments(
            ui,
            &mut settings.bytes,
            &[(Bytes::Measured, "Measured"), (Bytes::Modelled, "Modelled")],
        );
        let mut shows_l2 = !settings.hides_l2;
        widgets::make_room(ui, 44.0);
        ui.checkbox(&mut shows_l2, "L2").on_hover_text("Mark each run by the bytes that L2 served, too");
        settings.hides_l2 = !shows_l2;
    }
    widgets::make_room(ui, 60.0);
    ui.checkbox(&mut settings.shows_steps, "Steps").on_hover_text("Split the selected run into its steps");
    if settings != *roofline.settings {
        commands.push(Command::adjust(|view_state| view_state.roofline = settings));
    }
    card_menu::show(ui, state, 124.0, commands);
    card_menu::typed_ceilings(ui, state, commands);
    if roofline.entries.iter().any(|(role, _)| *role == Role::Trail)
        && ui.available_size_before_wrap().x > 80.0
    {
        commands.extend(ui.button("Clear trail").clicked().then_some(Command::ClearTrail));
    }
}
