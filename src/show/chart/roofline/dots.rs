//! The roofline's points, with the lines between them, their labels and their tooltips.

use super::{Role, Roofline, source};
use crate::measure::analysis::Card;
use crate::measure::profile::Run;
use crate::measure::session::view_state::Flops;
use crate::show::chart::drawing::{Click, Font, Marker};
use crate::show::chart::plot::{Annotation, At, Plot};
use crate::show::chart::{Entry, LESS_ACCURATE, differences, remarks};
use crate::units;

const RADIUS: f32 = 6.0;
/// A sweep's path has at most this many labels.
const MOST_SWEPT_LABELS: usize = 8;

pub struct Dot<'a> {
    entry: Entry<'a>,
    /// The name of the entry, which is that of its series.
    series: String,
    role: Role<'a>,
    /// Set if it is one step of its entry.
    step: Option<&'a str>,
    at: At,
    flops_per_s: f64,
    /// Where it lies if its intensity counts L2's bytes in place of DRAM's.
    in_l2: Option<At>,
    has_measured_bytes: bool,
    /// What tells it from the current entries, such as another batch size or device.
    differences: Vec<String>,
    /// The position of its entry.
    index: usize,
}

/// The layer's time at the roof of a card that has not run it.
pub struct BoundDot<'a> {
    pub at: At,
    time_us: f64,
    card: &'a Card,
}

impl<'a> Roofline<'a> {
    /// A wrong run has none.
    pub(super) fn dots(&self, uses_measured_bytes: bool) -> Vec<Dot<'a>> {
        let mut dots =
            Vec::from_iter((0..self.entries.len()).filter_map(|index| self.dot(index, uses_measured_bytes)));
        let split = dots.iter().filter(|dot| dot.entry.is_focused && self.settings.shows_steps);
        let steps = Vec::from_iter(split.flat_map(|dot| self.steps(dot, uses_measured_bytes)));
        dots.extend(steps);
        dots
    }

    fn dot(&self, index: usize, uses_measured_bytes: bool) -> Option<Dot<'a>> {
        let (role, entry) = self.entries[index];
        let figures = entry.figures.filter(|_| entry.applies())?;
        let flops = match self.settings.flops {
            Flops::Definition => entry.problem.flops(),
            Flops::Executed => figures.executed_flops(),
        };
        let time_us = match entry.measurement() {
            Some(_) => entry.verified()?.time_us()?,
            None if !matches!(role, Role::Current | Role::Trail) => return None,
            None => self.cards.own.roofs.bound_of_plan(entry.problem, figures).time_us(),
        };
        let counted = entry.run.and_then(Run::counted).filter(|_| uses_measured_bytes);
        let bytes = counted.map_or(figures.traffic_bytes(), |counted| counted.dram());
        let shows_l2 = !self.settings.hides_l2 && role == Role::Current;
        let mut differences = self.differences(role, entry);
        if uses_measured_bytes && counted.is_none() && entry.measurement().is_some() {
            differences.push("modelled bytes".into());
        }
        Some(Dot {
            entry,
            series: entry.name(),
            role,
            step: None,
            at: self.cards.place(flops, bytes, time_us)?,
            flops_per_s: flops as f64 / time_us * 1e6,
            in_l2: counted
                .filter(|_| shows_l2)
                .and_then(|counted| self.cards.place(flops, counted.l2, time_us)),
            has_measured_bytes: counted.is_some(),
            differences,
            index,
        })
    }

    fn differences(&self, role: Role<'_>, entry: Entry<'_>) -> Vec<String> {
        let (Some(run), Role::Kept | Role::Pinned | Role::Overlaid) = (entry.run, role) else {
            return Vec::new();
        };
        differences(run.conditions(), self.conditions)
    }

    /// A point for each step that does arithmetic, placed by its executed FLOPs.
    fn steps(&self, whole: &Dot<'a>, uses_measured_bytes: bool) -> impl Iterator<Item = Dot<'a>> {
        let steps = whole.entry.figures.into_iter().flat_map(|figures| &figures.steps);
        steps.enumerate().filter_map(move |(index, step)| {
            let measurement = whole.entry.run?.verified()?;
            let counted = measurement.counted_of(index).filter(|_| uses_measured_bytes);
            let bytes = counted.map_or(step.traffic_bytes(), |counted| counted.dram());
            let time_us = *measurement.step_times_us.get(index)?;
            Some(Dot {
                series: whole.series.clone(),
                step: Some(&step.name),
                at: self.cards.place(step.executed_flops, bytes, time_us)?,
                flops_per_s: step.executed_flops as f64 / time_us * 1e6,
                in_l2: None,
                has_measured_bytes: counted.is_some(),
                differences: Vec::new(),
                ..*whole
            })
        })
    }

    pub(super) fn bound_on_overlaid_card(&self) -> Option<BoundDot<'_>> {
        let has_runs = self.with_role(|role| role == Role::Overlaid).next().is_some();
        let card = self.overlaid_card().filter(|_| !has_runs)?;
        let time_us = card.roofs.bound_of_layer(&self.problem).time_us();
        let at = self.cards.place(self.problem.flops(), self.problem.least_traffic_bytes(), time_us)?;
        Some(BoundDot { at, time_us, card })
    }
}

impl BoundDot<'_> {
    pub fn draw(&self, plot: &mut Plot) {
        let (at, colour, time) = (self.at, plot.palette.other_card, units::time(self.time_us));
        plot.end_series();
        plot.point(at, Marker::dot(colour), RADIUS, false);
        let text = format!("Bound on {}  {time}", self.card.name);
        plot.annotate(Annotation::Beside { at, gap: RADIUS + 9.0, text, font: Font::SMALL }, colour);
        plot.spot([at; 2], RADIUS + 2.0, format!("Bound on {}: {time}", self.card.name)).sentence = format!(
            "Not a measurement: the definition's FLOPs, with each tensor moved once, at the rates from {}.",
            source(self.card)
        );
    }
}

impl Dot<'_> {
    pub fn places(&self) -> impl Iterator<Item = At> + use<> {
        [self.at].into_iter().chain(self.in_l2)
    }

    fn is_current(&self) -> bool {
        self.role == Role::Current && self.step.is_none()
    }

    fn is_measured(&self) -> bool {
        self.entry.measurement().is_some()
    }

    /// Makes its series the one that is added to, and returns that series' marker.
    fn begin(&self, plot: &mut Plot) -> Marker {
        let marker = Marker::of(plot.palette, &self.entry.selection.algorithm);
        plot.begin_series(&self.series, marker);
        marker
    }

    fn name(&self) -> String {
        let (name, problem) = (&self.series, self.entry.problem);
        match (self.role, self.step) {
            (_, Some(step)) => format!("{name}, {step}"),
            (Role::Current, _) if self.is_measured() => format!("{name}, measured"),
            (Role::Current, _) => format!("{name}, modelled"),
            (Role::Trail, _) => match &self.entry.selection.source {
                Some(source) => format!("{name}, version {}, on {problem}", source.version()),
                None => format!("{name} on {problem}"),
            },
            (Role::Swept(field, value), _) => format!("{name} at {field} {value}"),
            (Role::Kept, _) => format!("{name} on {problem}, kept"),
            (Role::Pinned, _) => format!("{name} on {problem}, pinned as A"),
            (Role::Overlaid, _) => format!("{name} on {}", self.entry.run.map_or("", |run| &run.device.name)),
        }
    }
}

pub fn draw(plot: &mut Plot, dots: &[Dot<'_>]) {
    let current = || dots.iter().filter(|dot| dot.is_current());
    for dot in current() {
        let marker = dot.begin(plot);
        let own = || dots.iter().filter(|other| other.series == dot.series && other.step.is_none());
        // A line between a measured point and a modelled one would show a change that nobody has seen.
        let trail =
            own().filter(|other| matches!(other.role, Role::Current | Role::Trail) && other.is_measured());
        path(plot, trail, 1.0, marker.faded(0.25));
        let opacity = if dot.entry.is_focused { 0.8 } else { 0.35 };
        path(plot, own().filter(|other| matches!(other.role, Role::Swept(..))), 1.5, marker.faded(opacity));
        let is_baseline = |other: &&Dot<'_>| {
            Some(other.entry.selection.algorithm.as_str()) == dot.entry.selection.baseline()
                && other.is_measured() == dot.is_measured()
        };
        if let Some(from) = current().find(is_baseline) {
            plot.annotate(Annotation::Arrow([from.at, dot.at]), plot.palette.weak_text);
        }
    }
    let others = dots.iter().filter(|dot| !dot.is_current());
    others.chain(current()).for_each(|dot| draw_dot(plot, dot, dots));
    label(plot, dots);
}

fn path<'a>(plot: &mut Plot, dots: impl Iterator<Item = &'a Dot<'a>>, width: f32, marker: Marker) {
    let places = Vec::from_iter(dots.map(|dot| dot.at));
    places.array_windows().for_each(|&ends| plot.segment(ends, width, marker.colour));
}

fn draw_dot(plot: &mut Plot, dot: &Dot<'_>, dots: &[Dot<'_>]) {
    let (marker, at, palette) = (dot.begin(plot), dot.at, plot.palette);
    if let Some(in_l2) = dot.in_l2 {
        plot.segment([in_l2, at], 1.0, marker.faded(0.5).colour);
        plot.annotate(Annotation::Tick(in_l2), marker.colour);
    }
    match dot.role {
        _ if dot.step.is_some() => plot.point(at, marker.faded(0.85), 3.5, true),
        // A modelled trail shows only the way that a drag went, and has no tooltips.
        Role::Trail if !dot.is_measured() => return plot.point(at, marker.faded(0.3), 1.5, true),
        Role::Trail => plot.point(at, marker.faded(0.4), 3.0, true),
        Role::Swept(..) if twin(dot, dots).is_some() => return,
        Role::Swept(..) => plot.point(at, marker.faded(0.8), 3.5, true),
        Role::Kept => plot.point(at, marker.faded(0.75), 5.0, true),
        Role::Pinned | Role::Overlaid => {
            let ring = if dot.role == Role::Pinned { palette.strong_text } else { palette.other_card };
            plot.point(at, marker, 4.0, true);
            plot.annotate(Annotation::Ring(at, RADIUS + 3.0), ring);
        }
        Role::Current => {
            if dot.entry.is_focused {
                plot.point(at, Marker::dot(marker.colour).faded(0.2), RADIUS + 6.0, true);
            }
            plot.point(at, marker, RADIUS, dot.is_measured());
        }
    }
    describe(plot, dot);
}

/// The current point that shows the same run as this one.
fn twin<'a>(dot: &Dot<'_>, dots: &'a [Dot<'a>]) -> Option<&'a Dot<'a>> {
    dots.iter().find(|other| other.is_current() && other.at == dot.at && other.series == dot.series)
}

fn describe(plot: &mut Plot, dot: &Dot<'_>) {
    let spot = plot.spot([dot.at; 2], if dot.is_current() { RADIUS + 2.0 } else { 5.0 }, dot.name());
    spot.click = Some(Click::Select(dot.index));
    if let Some(run) = dot.entry.run.filter(|_| dot.step.is_none()) {
        if !matches!(dot.role, Role::Trail | Role::Swept(..)) {
            spot.sentence = [vec![dot.entry.verdict()], remarks(run, dot.entry.ceilings)].concat().join(" ");
        }
        spot.figures.extend(run.time_us().map(|time_us| ("Time", units::time(time_us))));
    }
    let intensity =
        if dot.has_measured_bytes { "FLOP per measured DRAM byte" } else { "FLOP per modelled byte" };
    let per_byte = |at: At| units::figure(10_f64.powf(at[0]));
    spot.figures
        .extend([("Throughput", units::rate(dot.flops_per_s, "FLOP")), (intensity, per_byte(dot.at))]);
    spot.figures.extend(dot.in_l2.map(|at| ("FLOP per measured L2 byte", per_byte(at))));
}

fn label(plot: &mut Plot, dots: &[Dot<'_>]) {
    let current = || dots.iter().filter(|dot| dot.is_current());
    let pinned = dots.iter().find(|dot| dot.role == Role::Pinned);
    let pinned_twin = pinned.and_then(|pinned| twin(pinned, dots)).map(|twin| twin.index);
    let is_named = |dot: &&Dot<'_>| match dot.role {
        Role::Trail | Role::Swept(..) => false,
        Role::Pinned => pinned_twin.is_none(),
        _ => dot.step.is_none(),
    };
    let mut named = Vec::from_iter(dots.iter().filter(is_named));
    // Crowded points have the fewest places for a label, so theirs are placed first.
    let neighbours = |dot: &Dot<'_>| {
        current().filter(|other| (other.at[0] - dot.at[0]).hypot(other.at[1] - dot.at[1]) < 0.3).count()
    };
    named.sort_by_key(|dot| (!dot.is_current(), std::cmp::Reverse(neighbours(dot))));
    let is_quicker = |dot: &Dot<'_>, other: &Dot<'_>| {
        other.role == Role::Kept && other.differences == dot.differences && other.at[1] > dot.at[1]
    };
    for dot in named {
        let algorithm = &dot.entry.selection.algorithm;
        let is_one_of_several =
            current().filter(|other| other.entry.selection.algorithm == *algorithm).count() > 1;
        let name = if is_one_of_several { &dot.series } else { algorithm };
        let prefix = match dot.role {
            _ if dot.role == Role::Pinned || pinned_twin == Some(dot.index) => "A: ",
            Role::Kept => "kept ",
            _ => "",
        };
        let failure = dot.entry.run.filter(|run| run.has_failed()).map(|run| run.status.name());
        let time = dot.entry.verified().and_then(Run::time_us);
        let time = time.map_or(failure.unwrap_or("modelled").into(), units::time);
        // Of the runs that were kept together, only the fastest says what they were of.
        let is_explained = dot.role != Role::Kept || !dots.iter().any(|other| is_quicker(dot, other));
        let marks = dot
            .differences
            .iter()
            .filter(|_| is_explained)
            .map(String::as_str)
            .chain(dot.entry.is_less_accurate().then_some(LESS_ACCURATE));
        let text = marks.fold(format!("{prefix}{name}  {time}"), |text, mark| format!("{text}, {mark}"));
        let font = if dot.is_current() { Font { size: 12.0, ..Font::STRONG } } else { Font::SMALL };
        let colour = dot.begin(plot).colour;
        plot.annotate(
            Annotation::Beside { at: dot.at, gap: RADIUS + 9.0, text: font.fit(&text, 330.0), font },
            colour,
        );
    }
    if let Some(focused) = current().find(|dot| dot.entry.is_focused).or(current().next()) {
        label_details(plot, focused, dots);
    }
}

/// The values along the selected algorithm's path through the sweep, and the name of its L2 tick.
fn label_details(plot: &mut Plot, focused: &Dot<'_>, dots: &[Dot<'_>]) {
    let swept = dots.iter().filter(|dot| dot.series == focused.series).filter_map(|dot| match dot.role {
        Role::Swept(field, value) => Some((dot.at, field, value)),
        _ => None,
    });
    let swept = Vec::from_iter(swept);
    let step = swept.len().div_ceil(MOST_SWEPT_LABELS).max(1);
    let texts = swept.iter().enumerate().filter_map(|(index, &(at, field, value))| match index {
        _ if index == 0 || index + 1 == swept.len() => Some((at, format!("{field} {value}"))),
        _ => (index % step == 0).then(|| (at, value.to_owned())),
    });
    let colour = focused.begin(plot).colour;
    for (at, text) in texts.chain(focused.in_l2.map(|at| (at, "L2".into()))) {
        plot.annotate(Annotation::Beside { at, gap: 7.0, text, font: Font::SMALL }, colour);
    }
}
