//! The panes, under one zoom. Dragging pans, the wheel zooms, and a double click fills the view.

use std::sync::Arc;

use egui::accesskit::Role;
use egui::{Align2, CursorIcon, Label, Rect, Response, RichText, Sense, Ui, UiBuilder, WidgetInfo, vec2};

use super::camera::{Camera, Viewport};
use super::layout::{self, TITLE_HEIGHT};
use super::probe::Probe;
use super::results::Results;
use super::textures::Textures;
use super::{layer, painting};
use crate::compute::tensor::Pair;
use crate::measure::import::workbench::{Contents, Workbench};
use crate::measure::session::view_state::{Pane, PictureView};
use crate::measure::study::Grid;
use crate::show::chart::drawing::{Font, signed_colour};
use crate::show::chart::study::panes::{self, Sheet};
use crate::show::chart::study::quality::psnr_in_words;
use crate::show::chart::study::recipe_in_words;
use crate::show::chart::study::support::Placement;
use crate::show::ui::background::{BackgroundValue, Identity};
use crate::show::ui::state::Opened;
use crate::show::ui::{Command, theme};

const FOOTER_HEIGHT: f32 = 34.0;
/// Under this height, as above a drawer in a small window, four panes would be too small to judge.
const LOW_ROOM: f32 = 360.0;
/// The longest side of the textures that stand in for what a pan has just brought into view.
const BACKDROP_SIDE: usize = 384;
const HELP: &str = "Drag to pan, scroll to zoom, and double-click a pane or a band to fill the view with it.";

#[derive(Default)]
pub struct Panes {
    textures: Textures,
    backdrops: Textures,
    probe: BackgroundValue<(Identity, Pane, Pair), Probe>,
    camera: Option<Camera>,
}

/// A sheet in its part of the screen.
struct Cell<'a> {
    sheet: &'a Sheet,
    viewport: Viewport,
}

impl Panes {
    /// The camera that the last frame was drawn with.
    pub fn camera(&self) -> Option<Camera> {
        self.camera
    }

    pub fn is_behind(&self) -> bool {
        self.textures.is_behind()
    }

    #[cfg(test)]
    pub fn is_probing(&self) -> bool {
        self.probe.is_behind()
    }

    pub fn show(
        &mut self,
        ui: &mut Ui,
        room: Rect,
        opened: &Arc<Opened>,
        results: &Results,
        view: &mut PictureView,
        commands: &mut Vec<Command>,
    ) {
        let (workbench, sheets) = (&opened.workbench, panes::sheets(&opened.workbench, &opened.scales, view));
        let filled =
            view.filled.filter(|&pane| panes::all(workbench).iter().any(|(other, _)| *other == pane));
        let shown =
            filled.map_or_else(|| panes::usual(workbench, room.height() < LOW_ROOM), |pane| vec![pane]);
        let (room, footer) = room.split_top_bottom_at_y(room.bottom() - FOOTER_HEIGHT);
        let size = workbench.input().picture.planes.size();
        let rects = layout::panes(room, shown.len(), size);
        let camera = *self.camera.insert(Camera::new(view.zoom, size, rects[0].size()));

        let mut cells = Vec::new();
        for (&pane, rect) in shown.iter().zip(rects) {
            let sheet = sheets.iter().find(|sheet| sheet.pane == pane);
            let name = sheet.map_or("Bands", |sheet| &sheet.title);
            title(ui, rect, name, &detail(workbench, results, sheet));
            match sheet {
                Some(sheet) => cells.push(Cell { sheet, viewport: camera.viewport(rect, 1.0) }),
                None => {
                    let parts = layout::mosaic(camera.frame(rect), workbench.studies()[0].bands.dwt);
                    let bands = sheets.iter().filter(|sheet| matches!(sheet.pane, Pane::Band(_))).zip(parts);
                    let bands = bands.filter(|(_, (part, _))| part.size().min_elem() >= 1.0);
                    cells.extend(bands.map(|(sheet, (part, share))| Cell {
                        sheet,
                        viewport: camera.viewport(part, share),
                    }));
                }
            }
        }
        self.follow_textures(ui, &cells, view.zoom.is_some());

        let mut pointed = None;
        for cell in &cells {
            self.paint(ui, cell, workbench, filled != Some(cell.sheet.pane));
            let response =
                ui.interact(cell.viewport.rect, ui.scope_id().with(cell.sheet.pane), Sense::click_and_drag());
            response
                .widget_info(|| WidgetInfo::labeled(Role::Image, true, format!("Pane {}", cell.sheet.title)));
            pointed = pointed
                .or(response.hover_pos().filter(|_| !response.dragged()).and_then(|at| cell.value_at(at)));
            navigate(ui, &response, cell, &camera, view);
            response.context_menu(|ui| menu(ui, cell.sheet, workbench, view, commands));
        }
        let probe = self.point(ui, opened, &cells, pointed);
        let ui = &mut ui.new_child(UiBuilder::new().max_rect(footer.shrink2(vec2(0.0, 3.0))));
        ui.shrink_clip_rect(footer);
        match probe {
            Some(probe) => _ = ui.add(Label::new(RichText::new(&probe.text).small()).wrap()),
            None => legend(ui, workbench.input().picture.is_rgb()),
        }
    }

    fn follow_textures(&mut self, ui: &Ui, cells: &[Cell<'_>], is_zoomed: bool) {
        let in_view = cells.iter().filter_map(|&Cell { sheet, viewport }| {
            Some((sheet, viewport.grid(sheet.placement, sheet.shape().plane(), ui.ctx())?))
        });
        self.textures.follow(ui.ctx(), &Vec::from_iter(in_view), true);
        if is_zoomed && !self.textures.is_behind() {
            let whole = cells.iter().map(|cell| (cell.sheet, cell.sheet.shape().plane()));
            let whole =
                whole.map(|(sheet, it)| (sheet, Grid::whole(it, it.y.max(it.x).div_ceil(BACKDROP_SIDE))));
            self.backdrops.follow(ui.ctx(), &Vec::from_iter(whole), false);
        }
    }

    fn paint(
        &self,
        ui: &Ui,
        &Cell { sheet, ref viewport }: &Cell<'_>,
        workbench: &Workbench,
        is_shared: bool,
    ) {
        let painter = ui.painter_at(viewport.rect);
        painter.rect_filled(viewport.rect, 0.0, theme::palette(ui).panel);
        let backdrop = self.backdrops.of(sheet.pane).filter(|backdrop| backdrop.shows(sheet));
        let sharp = self.textures.of(sheet.pane);
        backdrop.into_iter().chain(sharp).for_each(|painted| painting::texture(&painter, viewport, painted));
        sharp
            .into_iter()
            .for_each(|painted| painting::numbers(&painter, viewport, painted, &workbench.input().picture));
        if let (Pane::Band(index), true) = (sheet.pane, is_shared) {
            let study = workbench.studies()[0];
            let muted = if study.recipe.muted.contains(&sheet.title) { ", muted" } else { "" };
            let (name, band) = (&sheet.title, study.bands.dwt.band(index).0);
            let (corner, room) = (viewport.rect.min + vec2(3.0, 3.0), viewport.rect.shrink(2.0));
            painter.rect_stroke(
                viewport.rect,
                0.0,
                (1.0, theme::ON_PICTURE.gamma_multiply(0.25)),
                egui::StrokeKind::Middle,
            );
            // A label would hide the values, or most of a small band.
            if !painting::has_numbers(viewport, sheet.placement) && room.height() > 32.0 {
                let mut texts = vec![format!("{name}{muted}"), name.clone()];
                if room.width() > 72.0 {
                    let meanings = [band.in_words(), band.short_name()];
                    texts.splice(..0, meanings.map(|meaning| format!("{name}  {meaning}{muted}")));
                }
                texts.into_iter().any(|text| painting::label(&painter, corner, Align2::LEFT_TOP, text, room));
            }
        }
    }

    /// Outlines what is pointed at in every pane, and returns what is known of it.
    fn point(
        &mut self,
        ui: &Ui,
        opened: &Arc<Opened>,
        cells: &[Cell<'_>],
        pointed: Option<(&Sheet, Pair)>,
    ) -> Option<&Probe> {
        self.probe.catch_up();
        let (sheet, at) = pointed?;
        let key = (Identity::of(opened), sheet.pane, at);
        if self.probe.is_due(&key) {
            let shown = Vec::from_iter(cells.iter().map(|cell| cell.sheet.clone()));
            let (opened, sheet) = (opened.clone(), sheet.clone());
            self.probe
                .start(ui.ctx(), key.clone(), move |_| Probe::new(&opened.workbench, &sheet, at, &shown));
        }
        let probe =
            self.probe.latest().filter(|((of, pane, _), _)| (of, *pane) == (&key.0, key.1)).map(|it| &it.1);
        let is_layer = matches!(opened.workbench.contents, Contents::Layer { .. });
        for Cell { sheet: own, viewport } in cells {
            let painter = ui.painter_at(viewport.rect);
            if own.pane == sheet.pane || [own.placement, sheet.placement] == [Placement::OF_PIXELS; 2] {
                let corners = [at, at.zip(Pair::ONE, |at, one| at + one)];
                painting::outline(&painter, viewport, own.placement, corners, theme::POINTER);
            }
            for (branch, field) in probe.iter().flat_map(|probe| probe.fields.iter().enumerate()) {
                let colour = if is_layer { layer::colour_of(branch) } else { theme::POINTER };
                let is_of_this_cell = !is_layer
                    || [Pane::Picture, Pane::Branch(branch)].contains(&own.pane)
                    || cells.len() == 1;
                for &corners in
                    field.iter().filter(|_| own.placement == Placement::OF_PIXELS && is_of_this_cell)
                {
                    painting::outline(&painter, viewport, own.placement, corners, colour);
                }
            }
        }
        probe
    }
}

impl<'a> Cell<'a> {
    fn value_at(&self, at: egui::Pos2) -> Option<(&'a Sheet, Pair)> {
        let ([x, y], shape) =
            (self.sheet.placement.in_plane(self.viewport.in_picture(at)), self.sheet.shape());
        let is_inside = (0.0..shape.w as f64).contains(&x) && (0.0..shape.h as f64).contains(&y);
        is_inside.then_some((self.sheet, Pair { y: y as usize, x: x as usize }))
    }
}

fn navigate(ui: &Ui, response: &Response, cell: &Cell<'_>, camera: &Camera, view: &mut PictureView) {
    let factor = ui.input(|input| input.zoom_delta() * (input.smooth_scroll_delta().y / 200.0).exp());
    if response.dragged() {
        ui.ctx().set_cursor_icon(CursorIcon::Grabbing);
        view.zoom = Some(camera.dragged(&cell.viewport, response.drag_delta()));
    } else if let Some(at) = response.hover_pos().filter(|_| factor != 1.0) {
        view.zoom = Some(camera.zoomed_about(cell.viewport.in_picture(at), factor.into()));
    }
    if response.double_clicked() {
        toggle_filled(view, cell.sheet.pane);
    }
}

fn toggle_filled(view: &mut PictureView, pane: Pane) {
    view.filled = (view.filled != Some(pane)).then_some(pane);
}

fn menu(
    ui: &mut Ui,
    sheet: &Sheet,
    workbench: &Workbench,
    view: &mut PictureView,
    commands: &mut Vec<Command>,
) {
    if ui.button(if view.filled == Some(sheet.pane) { "Show all panes" } else { "Fill the view" }).clicked() {
        toggle_filled(view, sheet.pane);
    }
    if let Pane::Band(_) = sheet.pane {
        let name = sheet.title.clone();
        let verb = if workbench.settings.recipe.muted.contains(&name) { "Bring back" } else { "Mute" };
        if ui.button(format!("{verb} {name}")).clicked() {
            commands.push(Command::edit(|view_state| view_state.picture.recipe.toggle([name])));
        }
    }
}

/// What follows a pane's name. The mosaic has no sheet of its own.
fn detail(workbench: &Workbench, results: &Results, sheet: Option<&Sheet>) -> String {
    let (picture, studies) = (&workbench.input().picture, workbench.studies());
    let Some(sheet) = sheet else { return recipe_in_words(&studies[0].recipe, picture) };
    let of_result = |index: usize| {
        let psnr = results
            .current(workbench, index)
            .map(|it| psnr_in_words(it.quality.psnr_db, workbench.input()) + ", ");
        psnr.unwrap_or_default() + &recipe_in_words(&studies[index].recipe, picture)
    };
    let (shape, scale) = (sheet.shape(), sheet.scale_in_words(picture));
    match sheet.pane {
        Pane::Reconstruction => of_result(0),
        Pane::PinnedReconstruction => of_result(1),
        Pane::Difference | Pane::PinnedDifference if workbench.input().reference.is_some() => {
            format!("from the reference, {scale}")
        }
        Pane::Picture | Pane::Reference | Pane::Band(_) => format!("{}×{}, {scale}", shape.w, shape.h),
        _ => scale,
    }
}

fn title(ui: &Ui, pane: Rect, name: &str, detail: &str) {
    let (row, palette) =
        (pane.translate(vec2(0.0, -TITLE_HEIGHT)).with_max_y(pane.top()), theme::palette(ui));
    let (painter, [strong, small]) = (ui.painter(), [Font::STRONG, Font::SMALL].map(theme::font));
    let shown = painter.text(
        row.min,
        Align2::LEFT_TOP,
        Font::STRONG.fit(name, row.width()),
        strong,
        palette.strong_text,
    );
    let (anchor, fitted) =
        (shown.right_bottom() + vec2(6.0, 0.0), Font::SMALL.fit(detail, row.right() - shown.right() - 6.0));
    painter.text(anchor, Align2::LEFT_BOTTOM, fitted, small, palette.weak_text);
    let (response, whole) =
        (ui.interact(row, ui.scope_id().with(name), Sense::hover()), format!("{name}, {detail}"));
    response.widget_info(|| WidgetInfo::labeled(Role::Label, true, &whole));
    response.on_hover_text(whole);
}

fn legend(ui: &mut Ui, is_rgb: bool) {
    const STEPS: i32 = 16;
    ui.spacing_mut().item_spacing.y = 1.0;
    ui.spacing_mut().interact_size.y = 12.0;
    let weak =
        |ui: &mut Ui, text: &str| _ = ui.add(Label::new(RichText::new(text).small().weak()).truncate());
    weak(ui, HELP);
    if is_rgb {
        return weak(ui, "In details and differences, mid grey is zero.");
    }
    ui.horizontal(|ui| {
        weak(ui, "Negative");
        let bar = ui.allocate_space(vec2(3.0 * (2 * STEPS + 1) as f32, 8.0)).1;
        for step in -STEPS..=STEPS {
            let part = Rect::from_center_size(bar.center() + vec2(3.0 * step as f32, 0.0), vec2(3.0, 8.0));
            ui.painter().rect_filled(part, 0.0, signed_colour(step as f32 / STEPS as f32));
        }
        weak(ui, "positive");
    });
}
