//! The roofline's points: the current problem's, the trail of other problems, and one run's steps.

use egui::{Rect, Sense, Stroke, Ui, Vec2};

use super::canvas::Canvas;
use crate::algorithms::{self, Selection};
use crate::chart::roofline::{Flops, Point};
use crate::device::Ceilings;
use crate::problem::Problem;
use crate::profile::{Run, Status};
use crate::ui::state::State;
use crate::ui::widgets::{self, Marker};
use crate::ui::{Command, theme};
use crate::units;

const RADIUS: f32 = 6.0;
/// How many runs of other shapes stay in view.
const TRAIL: usize = 36;

pub struct Mark<'a> {
    pub point: Point,
    selection: &'a Selection,
    kind: Kind<'a>,
}

enum Kind<'a> {
    Earlier(&'a Run),
    Step(&'a str),
    /// A choice by its position, with its run unless the point is modelled.
    Current(usize, Option<&'a Run>),
}

impl Mark<'_> {
    fn name(&self) -> String {
        match self.kind {
            Kind::Earlier(run) => format!("{} on {}", self.selection, run.problem),
            Kind::Step(step) => format!("{}, {step}", self.selection),
            Kind::Current(_, Some(_)) => format!("{}, measured", self.selection),
            Kind::Current(_, None) => format!("{}, modelled", self.selection),
        }
    }
}

/// From the back to the front. A run that is wrong has no point.
pub fn marks<'a>(state: &'a State, ceilings: &Ceilings, flops: Flops, shows_steps: bool) -> Vec<Mark<'a>> {
    let is_right = |run: &&Run| run.status == Status::Ok;
    let kind = |problem: &Problem| (problem.operator.name(), problem.dtype, problem.layout, problem.pass);
    let is_kin = |run: &&Run| run.problem != state.problem && kind(&run.problem) == kind(&state.problem);
    let earlier = state.shown_runs().rev().filter(is_kin).filter(is_right).take(TRAIL);
    let earlier = earlier.filter_map(|run| {
        Some(Mark {
            point: Point::measured(run, flops)?,
            selection: &run.selection,
            kind: Kind::Earlier(run),
        })
    });

    let split =
        state.focused().and_then(|choice| state.run_of(choice)).filter(|run| shows_steps && is_right(run));
    let steps = split.into_iter().flat_map(|run| {
        Point::steps(run).map(|(step, point)| Mark {
            point,
            selection: &run.selection,
            kind: Kind::Step(&step.name),
        })
    });

    let current = state.active().filter_map(|(index, choice)| {
        let run = state.run_of(choice).filter(|run| run.measurement.is_some());
        let point = match run {
            Some(run) if !is_right(&run) => return None,
            Some(run) => Point::measured(run, flops)?,
            None => {
                Point::modelled(&state.problem, choice.figures.as_ref()?.as_ref().ok()?, ceilings, flops)?
            }
        };
        Some(Mark { point, selection: &choice.selection, kind: Kind::Current(index, run) })
    });
    earlier.chain(steps).chain(current).collect()
}

pub fn show(ui: &Ui, canvas: &mut Canvas, state: &State, marks: &[Mark<'_>], commands: &mut Vec<Command>) {
    let current = || marks.iter().filter(|mark| matches!(mark.kind, Kind::Current(..)));
    for mark in current() {
        let baseline = algorithms::find(&mark.selection.algorithm).and_then(|algorithm| algorithm.baseline);
        if let Some(from) = current().find(|other| Some(other.selection.algorithm.as_str()) == baseline) {
            canvas.arrow(canvas.place(from.point), canvas.place(mark.point), RADIUS + 7.0);
        }
    }
    for (number, mark) in marks.iter().enumerate() {
        paint(ui, canvas, state, mark);
        let area = Rect::from_center_size(canvas.place(mark.point), Vec2::splat(2.0 * RADIUS + 4.0));
        if canvas.frame().contains(area.center()) {
            let response = ui.interact(area, ui.scope_id().with(("point", number)), Sense::click());
            response
                .widget_info(|| egui::WidgetInfo::labeled(egui::accesskit::Role::Button, true, mark.name()));
            match (response.on_hover_ui(|ui| tooltip(ui, state, mark)).clicked(), &mark.kind) {
                (true, Kind::Current(index, _)) => commands.push(Command::Focus(*index)),
                (true, Kind::Earlier(run)) => commands.push(Command::Revisit(Box::new((*run).clone()))),
                _ => {}
            }
        }
    }
    for mark in current() {
        let Kind::Current(_, run) = mark.kind else { continue };
        let time = run.and_then(Run::time_us).map_or("modelled".into(), units::time);
        let (text, colour) = (
            format!("{}  {time}", mark.selection.algorithm),
            Marker::of(ui, &mark.selection.algorithm).colour,
        );
        canvas.label(canvas.place(mark.point), RADIUS + 9.0, &text, theme::strong_font(12.0), colour);
    }
}

fn paint(ui: &Ui, canvas: &mut Canvas, state: &State, mark: &Mark<'_>) {
    let (marker, centre) = (Marker::of(ui, &mark.selection.algorithm), canvas.place(mark.point));
    match mark.kind {
        Kind::Earlier(_) => marker.faded(0.3).paint(&canvas.painter, centre, 3.0, true),
        Kind::Step(_) => marker.faded(0.85).paint(&canvas.painter, centre, 3.5, true),
        Kind::Current(index, run) => {
            if index == state.focus {
                canvas.painter.circle(
                    centre,
                    RADIUS + 5.5,
                    marker.faded(0.12).colour,
                    Stroke::new(1.0, marker.faded(0.6).colour),
                );
            }
            marker.paint(&canvas.painter, centre, RADIUS, run.is_some());
            canvas.reserve(Rect::from_center_size(centre, Vec2::splat(2.0 * RADIUS + 6.0)));
        }
    }
}

fn tooltip(ui: &mut Ui, state: &State, mark: &Mark<'_>) {
    ui.set_width(260.0);
    widgets::title(ui, &mark.name());
    if let Kind::Earlier(run) | Kind::Current(_, Some(run)) = mark.kind {
        ui.label(crate::chart::verdict(run, state.ceilings()));
        widgets::figure(ui, "Time", run.time_us().map(units::time).unwrap_or_default());
    }
    widgets::figure(ui, "Throughput", units::rate(mark.point.flops_per_s, "FLOP"));
    widgets::figure(ui, "FLOP per modelled byte", units::figure(mark.point.flops_per_byte));
}
