//! The Wavelets view's picture and its transform, which are made in the background when the settings change.

use std::path::Path;
use std::sync::Arc;

use egui::Context;

use super::State;
use crate::measure::import::workbench::{Contents, Workbench};
use crate::measure::session::{paths, view_state};
use crate::measure::study::Processor;
use crate::show::chart::study::panes::Scales;
use crate::show::export::planes::Encoding;
use crate::show::export::study::{self as export, Part, Remark};
use crate::show::ui::background::BackgroundValue;

pub struct Opened {
    pub workbench: Workbench,
    pub scales: Arc<Scales>,
    /// [`Picture::openings`] when its files were read.
    openings: usize,
}

#[derive(Default)]
pub struct Picture {
    /// Counts the files opened, so that opening a changed file again reads it again.
    pub openings: usize,
    work: BackgroundValue<(view_state::Picture, usize), Result<Arc<Opened>, String>>,
    /// The last that could be opened.
    pub latest: Option<Arc<Opened>>,
}

impl Opened {
    fn new(settings: &view_state::Picture, openings: usize, earlier: Option<&Self>) -> Result<Self, String> {
        let earlier = earlier.filter(|earlier| earlier.openings == openings);
        let workbench = Workbench::open(settings, earlier.map(|earlier| &earlier.workbench))?;
        let bands =
            |workbench: &Workbench| workbench.studies().first().map(|study| Arc::as_ptr(&study.bands));
        let scales = match earlier
            .filter(|it| bands(&workbench).is_some() && bands(&it.workbench) == bands(&workbench))
        {
            Some(earlier) => earlier.scales.clone(),
            None => Arc::new(Scales::of(&workbench)),
        };
        Ok(Self { workbench, scales, openings })
    }
}

impl Picture {
    /// `settings` is `None` while the view is not shown.
    pub fn follow(&mut self, context: &Context, settings: Option<&view_state::Picture>) {
        self.work.catch_up();
        self.keep_latest();
        if let Some(settings) = settings {
            let earlier = self.latest.clone();
            let open = move |(settings, openings)| {
                Opened::new(&settings, openings, earlier.as_deref()).map(Arc::new)
            };
            self.work.follow(context, (settings.clone(), self.openings), open);
            self.keep_latest();
        }
    }

    fn keep_latest(&mut self) {
        if let Some(Ok(opened)) = self.work.value() {
            self.latest = Some(opened.clone());
        }
    }

    /// What the view shows. It may be of earlier settings, until that of the present ones is made.
    pub fn shown(&self) -> Option<&Arc<Opened>> {
        self.work.value()?.as_ref().ok()
    }

    pub fn error(&self) -> Option<&str> {
        self.work.value()?.as_ref().err().map(String::as_str)
    }

    pub fn is_behind(&self) -> bool {
        self.work.is_behind()
    }

    /// The settings, with a threshold from an older session turned into a value once its picture has been read.
    pub fn migrated(&self, settings: &view_state::Picture) -> view_state::Picture {
        let own =
            self.latest.iter().map(|opened| &opened.workbench).find(|it| it.settings.path == settings.path);
        let recipe = own.map(|own| settings.recipe.migrated(own.input().range));
        view_state::Picture { recipe: recipe.unwrap_or_else(|| settings.recipe.clone()), ..settings.clone() }
    }
}

impl State {
    /// The work of saving a part of the study, or else the layer's output, as the settings are now.
    pub fn picture_export(&self, part: Option<Part>) -> impl FnOnce(&Path) -> Result<Remark, String> + use<> {
        let (settings, is_16_bit) =
            (self.view_state.picture.clone(), self.view_state.picture_view.saves_16_bit_tiff);
        let earlier = self.picture.latest.clone().filter(|latest| latest.openings == self.picture.openings);
        move |path| {
            if settings.files().any(|file| paths::is_same_file(file, path)) {
                return Err(format!(
                    "'{}' is an input and would be lost: write to another file",
                    path.display()
                ));
            }
            let encoding = match Encoding::named_by(path)? {
                Encoding::FloatTiff if is_16_bit => Encoding::Tiff16,
                encoding => encoding,
            };
            match (Workbench::open(&settings, earlier.as_ref().map(|it| &it.workbench))?.contents, part) {
                (Contents::Transform { study, .. }, Some(part)) => {
                    export::write(&study, part, Processor::Cpu, path, encoding)
                }
                (Contents::Layer { study, .. }, None) => export::write_output(&study, path, encoding),
                _ => Err("the view no longer shows what was to be saved".into()),
            }
        }
    }
}
