//! A plot's description, drawn by egui_plot, which also pans, zooms and keeps the legend.

use std::cell::RefCell;

use egui::accesskit::Role;
use egui::epaint::RectShape;
use egui::{
    Align2, Color32, Id, Rect, RichText, Shape, Stroke, TextStyle, Ui, UiBuilder, Vec2, WidgetInfo, pos2,
    vec2,
};
use egui_plot::{
    AxisHints, Bar, BarChart, ColorConflictHandling, Corner, GridInput, GridMark, ItemId, Legend, Line,
    LineStyle, MarkerShape, PlotBounds, PlotMemory, PlotPoint, PlotUi, Points, Polygon,
};

use super::{canvas, theme, widgets};
use crate::show::chart::drawing::{Click, Font, Symbol};
use crate::show::chart::plot::{
    Axis, Bounds, CURVE_WIDTH, Frame, Geometry, LEGEND_ROW_HEIGHT, Plot, Viewport,
};
use crate::units;

/// egui_plot's least distance between grid lines, in points.
const GRID_SPACING: f32 = 4.0;
/// How far an axis can be zoomed, in multiples of its fitted span. Further in, ticks would lose their digits.
const SPANS: [f64; 2] = [1e-4, 20.0];
const FEW_SPOTS: usize = 64;
const LEAST_SIZE: Vec2 = vec2(200.0, 120.0);

/// What the mouse wheel does over a plot. With Ctrl it always zooms.
#[derive(Clone, Copy, PartialEq)]
pub enum Wheel {
    Zooms,
    ScrollsThePage,
}

/// Returns what was clicked. Each `id` has its own zoom, and follows the data until the user moves it.
pub fn show(ui: &mut Ui, name: &str, id: Id, plot: &Plot, size: Vec2, wheel: Wheel) -> Option<Click> {
    let mut whole = ui.allocate_space(size.max(LEAST_SIZE)).1;
    // The top tick's label reaches half a line above the frame.
    whole.min.y += 4.0;
    let ui = &mut ui.new_child(UiBuilder::new().id_salt(name).max_rect(whole));
    let before = PlotMemory::load(ui.ctx(), id);
    let is_moved = before.as_ref().is_some_and(|memory| !memory.auto_bounds.all());
    let fit = Align2::RIGHT_BOTTOM.align_size_within_rect(vec2(36.0, 18.0), whole);
    let is_to_fit = fit_button(ui, fit, is_moved) || before.is_none();
    let frame = before.as_ref().map_or(whole, |memory| *memory.transform().frame());
    let legend = plot.legend_place(frame).map(|(corner, _)| legend(corner));
    // With no legend, there would be no way to bring a hidden series back.
    if let Some(mut memory) = before.filter(|memory| legend.is_none() && !memory.hidden_items.is_empty()) {
        memory.hidden_items.clear();
        memory.store(ui.ctx(), id);
    }
    ui.spacing_mut().item_spacing.y = LEGEND_ROW_HEIGHT - ui.text_style_height(&TextStyle::Small);

    let (ticks, [x, y]) = (<[RefCell<Vec<(f64, String)>>; 2]>::default(), plot.fitted().bounds);

    let under_the_grid = ui.painter().add(Shape::Noop);
    let widget = egui_plot::Plot::new(name)
        .id(id)
        .width(whole.width() - 10.0)
        .height(whole.height())
        .default_x_bounds(x[0], x[1])
        .default_y_bounds(y[0], y[1])
        .allow_scroll(false)
        .show_background(false)
        .cursor_color(plot.palette.hovered)
        .grid_color(plot.palette.line.gamma_multiply(0.8))
        .grid_spacing(GRID_SPACING..=100.0)
        .x_grid_spacer(|input| grid(&plot.axes[0], &input, true, &ticks[0]))
        .y_grid_spacer(|input| grid(&plot.axes[1], &input, false, &ticks[1]))
        .custom_x_axes(vec![hints(AxisHints::new_x(), plot, 0, frame.width() - 80.0, &ticks[0])])
        .custom_y_axes(vec![hints(AxisHints::new_y(), plot, 1, frame.height(), &ticks[1])]);
    let shown = legend.into_iter().fold(widget, egui_plot::Plot::legend).show(ui, |ui| {
        if is_to_fit {
            ui.set_auto_bounds(true);
        }
        let is_fitted = is_to_fit || !is_moved || ui.response().double_clicked();
        let bounds = if is_fitted { [x, y] } else { limit_zoom(ui, [x, y]) };
        let scrolled = ui.ctx().input(|input| input.smooth_scroll_delta().y);
        if wheel == Wheel::Zooms && scrolled != 0.0 && ui.response().contains_pointer() {
            ui.zoom_bounds_around_hovered(Vec2::splat((scrolled / 400.0).exp()));
        }
        add_items(ui, plot, bounds);
    });
    shown.response.widget_info(|| WidgetInfo::labeled(Role::Image, true, name));

    let hidden = PlotMemory::load(ui.ctx(), id).map(|memory| memory.hidden_items).unwrap_or_default();
    let hidden =
        (0..plot.legend.len()).filter(|&series| hidden.contains(&ItemId::new(&plot.legend[series].0)));
    let viewport = Viewport { bounds: bounds_of(shown.transform.bounds()), hidden: hidden.collect() };
    let rect = *shown.transform.frame();
    ui.painter().set(under_the_grid, boxes(plot, Frame { rect, bounds: viewport.bounds }));
    if let Some(pointer) = shown.response.hover_pos() {
        // Beside the axis's title, where they cover no data.
        let text = coordinates(plot, &shown.transform.value_from_position(pointer));
        let title_left = rect.center().x - Font::SMALL.measure(&plot.axes[0].title).x / 2.0;
        if whole.left() + Font::SMALL.measure(&text).x + 8.0 < title_left {
            let (anchor, font) = (pos2(whole.left(), fit.center().y), theme::font(Font::SMALL));
            ui.painter().text(anchor, Align2::LEFT_CENTER, text, font, plot.palette.text);
        }
    }
    // egui_plot makes room for its ticks' labels a frame after it has seen them.
    if rect != frame {
        ui.ctx().request_repaint();
    }
    canvas::record(ui, || plot.draw_around(rect.translate(-whole.min.to_vec2()), whole.size(), &viewport));
    // Hundreds of hotspots would take much of a frame. Only a screen reader needs those far from the pointer.
    let pointer = ui.ctx().pointer_latest_pos();
    let wants_all =
        plot.spots.len() <= FEW_SPOTS || ui.ctx().accesskit_node_builder(shown.response.id, |_| ()).is_some();
    let near = pointer.map_or(Rect::NOTHING, |at| Rect::from_pos(at).expand(60.0));
    let overlay = plot.overlay(rect, &viewport, if wants_all { Rect::EVERYTHING } else { near });

    canvas::paint(ui, id, Vec2::ZERO, &overlay)
}

fn fit_button(ui: &mut Ui, rect: Rect, is_moved: bool) -> bool {
    // On a layer of its own, since the axis under it takes drags.
    let area = egui::Area::new(ui.scope_id().with("fit"))
        .fixed_pos(rect.min)
        .order(egui::Order::Background)
        .constrain(false);
    let clip = ui.clip_rect();
    let shown = area.show(ui.ctx(), |ui| {
        ui.set_clip_rect(clip);
        let why_not = (!is_moved)
            .then_some("All the data is in view. Drag to pan, scroll to zoom, or right-drag a box");
        widgets::action(ui, widgets::small_button("Fit").small(), "Bring all the data into view", why_not)
    });
    ui.ctx().set_sublayer(ui.layer_id(), shown.response.layer_id);
    shown.inner
}

fn legend(corner: Align2) -> Legend {
    let corner = match corner {
        Align2::LEFT_TOP => Corner::LeftTop,
        Align2::RIGHT_TOP => Corner::RightTop,
        _ => Corner::RightBottom,
    };
    let legend = Legend::default().position(corner).text_style(TextStyle::Small).follow_insertion_order(true);
    legend.color_conflict_handling(ColorConflictHandling::PickFirst)
}

fn bounds_of(bounds: &PlotBounds) -> Bounds {
    [0, 1].map(|axis| [bounds.min()[axis], bounds.max()[axis]])
}

/// Returns the bounds that the user has moved to, after bringing them back within the limits.
fn limit_zoom(ui: &mut PlotUi<'_>, fitted: Bounds) -> Bounds {
    let bounds = bounds_of(&ui.plot_bounds());
    let limited = [0, 1].map(|axis| {
        let ([from, to], usual) = (bounds[axis], fitted[axis][1] - fitted[axis][0]);
        let excess = ((to - from) - (to - from).clamp(SPANS[0] * usual, SPANS[1] * usual)) / 2.0;
        [from + excess, to - excess]
    });
    if limited != bounds {
        let [[left, right], [bottom, top]] = limited;
        ui.set_plot_bounds(PlotBounds::from_min_max([left, bottom], [right, top]));
    }
    limited
}

/// The grid lines of an axis. Their labels are left in `ticks`, for the axis to look up.
fn grid(
    axis: &Axis,
    input: &GridInput,
    is_horizontal: bool,
    ticks: &RefCell<Vec<(f64, String)>>,
) -> Vec<GridMark> {
    let (ends @ [from, to], spacing) = (<[f64; 2]>::from(input.bounds), input.base_step_size);
    ticks.replace(axis.ticks(ends, GRID_SPACING * ((to - from) / spacing) as f32, is_horizontal));
    // egui_plot draws a line the stronger, the larger the step that it claims.
    let mark = |(value, text): &(f64, String)| GridMark {
        value: *value,
        step_size: spacing * if text.is_empty() { 4.0 } else { 100.0 },
    };
    ticks.borrow().iter().map(mark).collect()
}

fn hints<'a>(
    hints: AxisHints<'a>,
    plot: &Plot,
    axis: usize,
    room: f32,
    ticks: &'a RefCell<Vec<(f64, String)>>,
) -> AxisHints<'a> {
    let (title, colour) = (Font::SMALL.fit(&plot.axes[axis].title, room), plot.palette.weak_text);
    let label = move |mark: GridMark, _: &_| {
        let ticks = ticks.borrow();
        ticks
            .iter()
            .find(|(position, _)| *position == mark.value)
            .map(|(_, text)| text.clone())
            .unwrap_or_default()
    };
    hints
        .label(RichText::new(title).small().color(colour))
        .formatter(label)
        .tick_label_font(theme::font(Font::SMALL))
        .tick_label_color(colour)
        .min_thickness([36.0, 54.0][axis])
}

/// The values under the pointer, on the axes that have more than named positions.
fn coordinates(plot: &Plot, at: &PlotPoint) -> String {
    let axes = plot.axes.iter().zip([at.x, at.y]).filter(|(axis, _)| axis.ticks.is_none());
    Vec::from_iter(axes.map(|(axis, position)| units::figure(axis.value(position)))).join(", ")
}

fn add_items(ui: &mut PlotUi<'_>, plot: &Plot, bounds: Bounds) {
    // This frame's panning and zooming come after the items, so they are cut well outside the bounds.
    let around = bounds.map(|[from, to]| [from - 2.0 * (to - from), to + 2.0 * (to - from)]);
    let frame = Frame { rect: Rect::ZERO, bounds: around };
    // The legend takes each entry's colour from its first item.
    for (name, marker) in &plot.legend {
        ui.add(Points::new(name, Vec::<[f64; 2]>::new()).color(marker.colour));
    }
    for (series, (geometry, colour)) in &plot.items {
        let name = series.map_or("", |series| &plot.legend[series].0);
        match *geometry {
            Geometry::Segment { ends, width, is_dashed } => {
                let Some(ends) = frame.cut_segment(ends) else { continue };
                let style = if is_dashed { LineStyle::Dashed { length: 5.5 } } else { LineStyle::Solid };
                ui.add(
                    Line::new(name, ends.to_vec()).stroke((width, *colour)).style(style).allow_hover(false),
                );
            }
            Geometry::Curve(ref points) => {
                ui.add(Line::new(name, points.clone()).stroke((CURVE_WIDTH, *colour)).allow_hover(false))
            }
            Geometry::Area(ref corners) => {
                let area = Polygon::new(name, frame.cut_area(corners));
                ui.add(area.fill_color(*colour).stroke(Stroke::NONE).allow_hover(false));
            }
            Geometry::Boxes(_) => {}
            Geometry::Point { at, marker, radius, is_solid } => {
                let point =
                    Points::new(name, vec![at]).shape(shape(marker.symbol)).radius(marker.reach(radius));
                ui.add(point.color(*colour).filled(is_solid));
            }
        }
    }
}

/// Thousands of egui_plot's own items would take much of a frame.
fn boxes(plot: &Plot, frame: Frame) -> Shape {
    let shapes = plot.items.iter().flat_map(|(_, (geometry, colour))| {
        let corners = if let Geometry::Boxes(corners) = geometry { &corners[..] } else { &[] };
        frame
            .boxes(corners)
            .map(|rect| RectShape::filled(rect, 0.0, *colour).with_round_to_pixels(false).into())
    });
    Shape::Vec(shapes.collect())
}

fn shape(symbol: Symbol) -> MarkerShape {
    match symbol {
        Symbol::Square => MarkerShape::Square,
        Symbol::Up => MarkerShape::Up,
        Symbol::Circle => MarkerShape::Circle,
        Symbol::Diamond => MarkerShape::Diamond,
        Symbol::Down => MarkerShape::Down,
        Symbol::Left => MarkerShape::Left,
    }
}

/// A histogram as small as a line of text, with no axes. Heights are from 0 to 1.
pub fn small_histogram(
    ui: &mut Ui,
    name: &str,
    size: Vec2,
    bins: impl Iterator<Item = (f32, Color32)>,
) -> egui::Response {
    let bar = |(bin, (height, colour)): (usize, (f32, Color32))| {
        Bar::new(bin as f64 + 0.5, height.into()).width(1.0).fill(colour).stroke(Stroke::NONE)
    };
    let bars = Vec::from_iter(bins.enumerate().map(bar));
    let plot = egui_plot::Plot::new(name).width(size.x).height(size.y).sense(egui::Sense::hover());
    let plot = plot.default_x_bounds(0.0, bars.len() as f64).default_y_bounds(0.0, 1.0).reset();
    let plot = plot.show_axes(false).show_grid(false).show_background(false).show_x(false).show_y(false);
    plot.allow_zoom(false).allow_scroll(false).show(ui, |ui| ui.add(BarChart::new("", bars))).response
}
