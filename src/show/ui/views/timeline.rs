//! The Timeline view: the selected run's steps, and each SM's blocks as they really ran.

use std::sync::Arc;

use egui::{Label, RichText, Ui, vec2};
use egui_plot::PlotMemory;

use crate::measure::profile::Run;
use crate::measure::session::RECORDING;
use crate::show::chart::drawing::Drawing;
use crate::show::chart::plot::Plot;
use crate::show::chart::timeline::TimelineChart;
use crate::show::ui::background::{BackgroundValue, Identity};
use crate::show::ui::command::FileAction;
use crate::show::ui::plot::{self, Wheel};
use crate::show::ui::state::{Source, State, Subject};
use crate::show::ui::view::{About, View};
use crate::show::ui::{Command, canvas, presentation, theme, widgets};

#[derive(Default)]
pub struct TimelineView {
    source: SelectedTimeline,
    /// The plot of that chart, in the dark theme or the light one.
    plot: Option<((Identity, bool), Plot)>,
}

/// The selected run's timeline, which is unpacked in the background.
#[derive(Default)]
pub struct SelectedTimeline(pub BackgroundValue<Identity, Result<Arc<TimelineChart>, String>>);

impl SelectedTimeline {
    /// Where there is none, it fills the view with the reason and with ways to get one.
    pub fn follow(
        &mut self,
        ui: &mut Ui,
        state: &State,
        commands: &mut Vec<Command>,
    ) -> Option<Arc<TimelineChart>> {
        self.0.catch_up();
        let cause = match state.selected_run() {
            None => "The selected algorithm has no run of this problem".to_owned(),
            Some(run) => {
                let (key, own) = (Identity::of(run), run.clone());
                self.0.follow(ui.ctx(), key.clone(), move |_| TimelineChart::of(&own).map(Arc::new));
                match &self.0.latest().filter(|(of, _)| *of == key)?.1 {
                    Ok(chart) => return Some(chart.clone()),
                    Err(cause) => cause.clone(),
                }
            }
        };
        widgets::empty(ui, "No timeline", &format!("{cause}."));
        ui.vertical_centered(|ui| offers(ui, state, commands));
        None
    }
}

fn offers(ui: &mut Ui, state: &State, commands: &mut Vec<Command>) {
    const MOST_OFFERS: usize = 6;
    ui.add_space(8.0);
    let can_diagnose = state.why_not_runnable().is_none() && state.shows_gpu();
    if can_diagnose && ui.add(widgets::primary_button(ui, "Diagnose it")).clicked() {
        commands.push(Command::Diagnose);
    }
    let is_traced =
        |run: &&Arc<Run>| run.verified().is_some_and(|measurement| measurement.timeline().is_some());
    let mut traced = Vec::from_iter(state.shown_runs().filter(is_traced));
    let falls_back = traced.is_empty() && !can_diagnose;
    if falls_back {
        traced.extend(RECORDING.all().iter().filter(is_traced));
    }
    traced.sort_by_key(|run| run.problem != state.problem);
    if !traced.is_empty() {
        widgets::hint(ui, if falls_back { "These recorded runs have one:" } else { "These runs have one:" });
    }
    for run in traced.into_iter().take(MOST_OFFERS) {
        if ui.add(widgets::small_button(format!("{} on {}", run.asked(), run.problem))).clicked() {
            commands.extend(falls_back.then(|| Command::ViewSource(Source::recording_of(&run.device.name))));
            commands.push(Command::Revisit(run.clone()));
        }
    }
}

impl View for TimelineView {
    fn about(&self) -> About {
        About {
            id: "timeline",
            title: "Timeline",
            summary: "When each block ran, and on which SM.",
            subjects: &[Subject::Problem, Subject::Timeline],
        }
    }

    fn chart_title(&self, state: &State) -> Option<String> {
        Some(format!("{} on {}", state.focused()?.selection, state.problem))
    }

    fn is_of_one_run(&self) -> bool {
        true
    }

    fn wanted_height(&self) -> f32 {
        760.0
    }

    #[cfg(test)]
    fn is_behind(&self) -> bool {
        self.source.0.is_behind()
    }

    fn show(&mut self, ui: &mut Ui, state: &State, commands: &mut Vec<Command>) {
        let Some(chart) = self.source.follow(ui, state, commands) else { return };
        let (palette, key) = (theme::palette(ui), (Identity::of(&chart), ui.visuals().dark_mode));
        self.plot.take_if(|(of, _)| *of != key);
        let (_, plot) = self.plot.get_or_insert_with(|| (key, chart.plot(palette)));

        let mut headline = Drawing::new(vec2(ui.available_width(), 0.0), palette);
        headline.headline(&chart.headline());
        canvas::show(ui, "Summary of the timeline", &headline);
        // Another run starts fitted, since the last one's zoom means nothing for it.
        let id = ui.scope_id().with(chart.timeline.end_ns());
        plot::show(ui, "Timeline plot", id, plot, ui.available_size() - vec2(0.0, 28.0), Wheel::Zooms);

        let under_pointer =
            PlotMemory::load(ui.ctx(), id).zip(ui.ctx().pointer_hover_pos()).and_then(|(memory, at)| {
                let transform = memory.transform();
                let point = transform.frame().contains(at).then(|| transform.value_from_position(at))?;
                chart.span_at([point.x, point.y])
            });
        let sentence = under_pointer.map_or_else(
            || {
                RichText::new("From a separate build that notes each block. Scroll to zoom, and drag to pan.")
                    .weak()
            },
            |span| RichText::new(chart.describe(span)),
        );
        egui::Sides::new().shrink_left().show(
            ui,
            |ui| ui.add(Label::new(sentence.small()).truncate()),
            |ui| {
                if !presentation::is_on(ui.ctx())
                    && ui.add(widgets::small_button("Export for Perfetto…")).clicked()
                {
                    commands.push(Command::choose(FileAction::ExportTrace));
                }
            },
        );
    }
}
