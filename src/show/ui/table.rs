//! A table that scrolls, sorts by a click on a heading, and steps by the arrow keys.

use std::ops::Range;

use egui::{Key, Modifiers, ScrollArea, Ui};

use super::canvas;
use crate::show::chart::drawing::{Click, ROW_HEIGHT};
use crate::show::chart::table::{Order, Table};

/// A scroll area limits its offset by the last frame's rows, so one try at scrolling may fall short.
const FRAMES_TO_FOLLOW: u8 = 4;

/// `K` stands for the table's rows: they are sorted again when it changes.
pub struct TableView<K> {
    /// `None` is the usual order.
    order: Option<Order>,
    sorted: Vec<usize>,
    sorted_for: Option<(K, Option<Order>)>,
    /// The selected row and the order that it was last brought into sight for.
    followed: Option<(usize, Option<Order>)>,
    frames_to_follow: u8,
    /// Where the selected row was in the last frame.
    position: Option<usize>,
    /// The positions that were wholly in sight.
    in_sight: Range<usize>,
}

pub struct Options<'a, K> {
    pub name: &'a str,
    pub rows_key: K,
    /// With none, the rows are as they come.
    pub usual_order: Option<Order>,
    pub is_newest_first: bool,
    pub selected: Option<usize>,
    /// Otherwise it has the arrow keys only while no control has the focus.
    pub always_has_keys: bool,
}

impl<'a, K> Options<'a, K> {
    pub fn new(name: &'a str, rows_key: K, selected: Option<usize>) -> Self {
        Self { name, rows_key, usual_order: None, is_newest_first: false, selected, always_has_keys: false }
    }
}

impl<K> Default for TableView<K> {
    fn default() -> Self {
        Self {
            order: None,
            sorted: Vec::new(),
            sorted_for: None,
            followed: None,
            frames_to_follow: 0,
            position: None,
            in_sight: 0..0,
        }
    }
}

impl<K: PartialEq> TableView<K> {
    /// Fills the rest of the room. Returns the row that was clicked or stepped to.
    pub fn show<R>(&mut self, ui: &mut Ui, table: &Table<'_, R>, options: Options<'_, K>) -> Option<Click> {
        let Options { name, rows_key, usual_order, is_newest_first, selected, always_has_keys } = options;
        let order = self.order.clone().or(usual_order);
        let is_new = self.sorted_for.is_none();
        let wanted = Some((rows_key, order.clone()));
        if self.sorted_for != wanted || self.sorted.len() != table.rows.len() {
            (self.sorted, self.sorted_for) = (table.sorted(order.as_ref()), wanted);
            if order.is_none() && is_newest_first {
                self.sorted.reverse();
            }
        }
        let width = ui.available_width() - ui.spacing().scroll.allocated_width();

        let ui =
            &mut ui.new_child(egui::UiBuilder::new().id_salt(name).max_rect(ui.available_rect_before_wrap()));
        ui.spacing_mut().item_spacing.y = 0.0;
        // egui takes a jump past the last frame's rows for an overscroll, and would spring back from it.
        ui.spacing_mut().scroll.kinetic.rubber_band = false;
        let header = table.header(width, order.as_ref());
        if let Some(Click::Select(column) | Click::Open(column)) = canvas::show(ui, "Headings", &header) {
            self.order = table.order_after_click(column, self.order.as_ref());
        }

        let position = selected.and_then(|row| self.sorted.iter().position(|other| *other == row));
        let mut area = ScrollArea::vertical().auto_shrink(false).min_scrolled_height(0.0).animated(false);
        // egui remembers the offset of whichever table was here before, even from one start to the next.
        if is_new {
            area = area.vertical_scroll_offset(0.0);
        }
        let followed = selected.map(|row| (row, order));
        // A selected row that is in sight stays so while rows are added above it.
        let is_pushed =
            self.position.is_some_and(|old| self.in_sight.contains(&old) && Some(old) != position);
        if std::mem::replace(&mut self.followed, followed) != self.followed || is_pushed {
            self.frames_to_follow = FRAMES_TO_FOLLOW;
        }
        (self.position, self.frames_to_follow) = (position, self.frames_to_follow.saturating_sub(1));
        if let Some(position) =
            position.filter(|position| self.frames_to_follow > 0 && !self.in_sight.contains(position))
        {
            let above = if position >= self.in_sight.end { ui.available_height() - ROW_HEIGHT } else { 0.0 };
            area = area.vertical_scroll_offset((ROW_HEIGHT * position as f32 - above).max(0.0));
            ui.ctx().request_repaint();
        }
        let shown = area.show_rows(ui, ROW_HEIGHT, self.sorted.len(), |ui, rows| {
            canvas::show(ui, name, &table.body(width, self.sorted.get(rows)?, selected))
        });
        let [top, bottom] =
            [0.0, shown.inner_rect.height()].map(|by| (shown.state.clamped_offset().y + by) / ROW_HEIGHT);
        self.in_sight = (top - 0.01).ceil() as usize..(bottom + 0.01) as usize;

        let has_keys = always_has_keys
            || ui.memory(|memory| memory.focused().is_none() && memory.top_modal_layer().is_none());
        shown.inner.or_else(|| has_keys.then(|| self.step(ui, position)).flatten().map(Click::Select))
    }

    fn step(&self, ui: &Ui, position: Option<usize>) -> Option<usize> {
        let page = self.in_sight.len().max(1) as isize;
        let keys = [(Key::ArrowDown, 1), (Key::ArrowUp, -1), (Key::PageDown, page), (Key::PageUp, -page)];
        let presses = |key| ui.input_mut(|input| input.count_and_consume_key(Modifiers::NONE, key)) as isize;
        let by =
            Some(keys.into_iter().map(|(key, by)| by * presses(key)).sum::<isize>()).filter(|&by| by != 0)?;
        let next = position.map_or(0, |position| position.saturating_add_signed(by));
        self.sorted.get(next).or(self.sorted.last()).copied()
    }
}
