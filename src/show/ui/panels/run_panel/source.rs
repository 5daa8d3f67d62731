//! A window with a kernel's source, PTX and SASS, and beside each line its share of the samples.

use egui::{Align2, Color32, Label, Rect, ScrollArea, Sense, TextStyle, Ui, pos2, vec2};
use egui_extras::syntax_highlighting::{CodeTheme, highlight};

use crate::measure::harness::{HotLine, LineSamples, Listing};
use crate::show::chart::drawing::Font;
use crate::show::chart::findings as words;
use crate::show::ui::{theme, widgets};

const GUTTER: f32 = 170.0;
/// The lines that stay in view above one that is gone to.
const CONTEXT: usize = 6;

#[derive(Default)]
pub struct SourceWindow {
    pub is_open: bool,
    /// The name of the shown listing.
    file: String,
    marked_line: Option<usize>,
    is_to_scroll: bool,
}

impl SourceWindow {
    pub fn go_to(&mut self, file: &str, line: usize) {
        (self.is_open, self.file, self.marked_line, self.is_to_scroll) =
            (true, file.into(), Some(line), true);
    }

    /// Adds a button that opens the window at this line. Returns whether it was clicked.
    pub fn link(&mut self, ui: &mut Ui, hot: &HotLine) -> bool {
        let button = ui.add(widgets::small_button(words::place(hot)));
        let is_clicked = button.on_hover_text(words::line_samples(&hot.samples)).clicked();
        if is_clicked {
            self.go_to(&hot.file, hot.line);
        }
        is_clicked
    }

    pub fn show(&mut self, ui: &Ui, listings: &Result<Vec<Listing>, String>) {
        let mut is_open = self.is_open && !widgets::is_escaped(ui.ctx());
        let window = egui::Window::new("Kernel source").open(&mut is_open).collapsible(false);
        // It opens beside the panel, so that the findings and their other lines stay in sight.
        let right_middle = pos2(ui.max_rect().left() - 24.0, ui.ctx().content_rect().center().y);
        let size = [(right_middle.x - 32.0).clamp(560.0, 1080.0), 520.0];
        let window = window.default_size(size).pivot(Align2::RIGHT_CENTER);
        window.default_pos(right_middle).show(ui.ctx(), |ui| match listings {
            Ok(listings) => {
                self.tabs(ui, listings);
                listings.iter().find(|it| it.name == self.file).into_iter().for_each(|it| self.lines(ui, it));
            }
            Err(cause) => drop(ui.label(cause)),
        });
        self.is_open = is_open;
    }

    fn tabs(&mut self, ui: &mut Ui, listings: &[Listing]) {
        if let Some(first) = listings.first().filter(|_| listings.iter().all(|it| it.name != self.file)) {
            (self.file, self.marked_line) = (first.name.clone(), None);
        }
        ui.horizontal_wrapped(|ui| {
            for Listing { name, samples, .. } in listings {
                let share: f32 = samples.values().map(|line| line.share).sum();
                let title = match share >= 0.005 && name != Listing::SASS {
                    true => format!("{name}  {:.0}%", 100.0 * share),
                    false => name.clone(),
                };
                if ui.selectable_value(&mut self.file, name.clone(), title).clicked() {
                    self.marked_line = None;
                }
            }
        });
        ui.separator();
    }

    fn lines(&mut self, ui: &mut Ui, listing: &Listing) {
        let (lines, height) =
            (Vec::from_iter(listing.text.lines()), ui.text_style_height(&TextStyle::Monospace));
        let hottest = listing.samples.values().map(|line| line.share).fold(0.0, f32::max);
        (ui.spacing_mut().item_spacing.y, ui.spacing_mut().interact_size.y) = (1.0, height);
        let mut area = ScrollArea::both().id_salt(&listing.name).auto_shrink(false);
        if let Some(line) = self.marked_line.filter(|_| std::mem::take(&mut self.is_to_scroll)) {
            area = area.vertical_scroll_offset(line.saturating_sub(CONTEXT) as f32 * (height + 1.0));
        }
        area.show_rows(ui, height, lines.len(), |ui, rows| {
            let code_theme = CodeTheme::from_style(ui.style());
            for row in rows {
                ui.horizontal(|ui| {
                    if self.marked_line == Some(row + 1) {
                        let marked = Rect::from_min_size(ui.cursor().min, vec2(f32::from(u16::MAX), height));
                        ui.painter().rect_filled(marked, 0.0, theme::palette(ui).selected);
                    }
                    if !listing.samples.is_empty() {
                        gutter(ui, row + 1, listing.samples.get(&(row + 1)), hottest, height);
                    }
                    let text = format!("{:>4}  {}", row + 1, lines[row]);
                    let mut line = highlight(ui.ctx(), ui.style(), &code_theme, &text, "cpp");
                    // The highlighter's light colours are too pale to read.
                    for section in line.sections.iter_mut().filter(|_| !ui.visuals().dark_mode) {
                        section.format.color = section.format.color.lerp_to_gamma(Color32::BLACK, 0.4);
                    }
                    ui.add(Label::new(line).extend().selectable(true));
                });
            }
        });
    }
}

fn gutter(ui: &mut Ui, line: usize, samples: Option<&LineSamples>, hottest: f32, height: f32) {
    let ((rect, response), palette) =
        (ui.allocate_exact_size(vec2(GUTTER, height), Sense::hover()), theme::palette(ui));
    let Some(samples) = samples.filter(|samples| samples.share >= 0.001) else { return };
    let bar = rect.with_max_x(rect.left() + (GUTTER * samples.share / hottest).clamp(1.0, GUTTER));
    ui.painter().rect_filled(bar, 2.0, palette.warning.gamma_multiply(0.3));
    let (font, share) = (theme::font(Font::SMALL), format!("{:.1}%", 100.0 * samples.share));
    ui.painter().text(
        rect.left_center() + vec2(40.0, 0.0),
        Align2::RIGHT_CENTER,
        share,
        font.clone(),
        palette.strong_text,
    );
    let stall = Font::SMALL.fit(&words::stall_name(&samples.stall), GUTTER - 50.0);
    ui.painter().text(rect.left_center() + vec2(48.0, 0.0), Align2::LEFT_CENTER, stall, font, palette.text);
    let sentence = words::line_samples(samples);
    response.accessible_name(format!("Line {line}: {sentence}")).on_hover_text(sentence);
}
