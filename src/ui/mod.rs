//! The window. Views read the [`state::State`] and change it only by queueing [`Command`]s.

mod algorithm_list;
mod app;
mod bars;
mod files;
mod problem_editor;
mod roofline;
mod run_panel;
mod run_table;
mod runner;
mod state;
#[cfg(test)]
mod tests;
mod theme;
mod widgets;

use std::path::PathBuf;

use crate::algorithms::Selection;
use crate::backend::CacheState;
use crate::device::{Device, DeviceChoice};
use crate::problem::Problem;
use crate::profile::Run;
use crate::session::Session;
use crate::worker::{Target, Worker};

enum Command {
    SetProblem(Problem),
    /// By position among the state's choices.
    SetSelection(usize, Selection),
    SetEnabled(usize, bool),
    Focus(usize),
    /// Brings back a run's problem and options.
    Revisit(Box<Run>),
    SetCache(CacheState),
    SetLive(bool),
    Run,
    Tune,
    Stop,
    ClearOtherRuns,
    UseDevice(DeviceChoice),
    RenewCeilings,
    ViewMachine,
    ViewSaved(Device),
    ViewRecording,
    File(files::Request),
    DismissError,
}

/// Returns when the window is closed.
pub fn open(target: Target, opened: Option<(PathBuf, Session)>) -> Result<(), String> {
    let viewport = egui::ViewportBuilder::default()
        .with_app_id("convscope")
        .with_inner_size([1440.0, 860.0])
        .with_min_inner_size([1040.0, 600.0]);
    let create = move |context: &eframe::CreationContext<'_>| {
        theme::install(&context.egui_ctx);
        let app = app::App::new(&context.egui_ctx, Worker::CHILD, target, opened);
        Ok(Box::new(app) as Box<dyn eframe::App>)
    };
    let options = eframe::NativeOptions { viewport, ..Default::default() };
    // The windowing libraries panic when one of the system's is missing.
    let outcome = quietly(|| eframe::run_native("convscope", options, Box::new(create)));
    let cause = match outcome {
        Ok(Ok(())) => return Ok(()),
        Ok(Err(eframe::Error::WinitEventLoop(_))) => {
            "there is no display, or it cannot be reached".to_owned()
        }
        Ok(Err(error)) => error.to_string(),
        Err(message) => message,
    };
    Err(format!(
        "cannot open a window: {cause}. Without one, use `convscope run \"wtconv 8x96x56x56 levels=5\"`"
    ))
}

/// Turns a panic about a missing library into its message. Any other is a bug, and goes on.
fn quietly<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    fn missing_library(payload: &(dyn std::any::Any + Send)) -> Option<String> {
        let message = payload
            .downcast_ref::<String>()
            .map(String::as_str)
            .or(payload.downcast_ref::<&str>().copied())?;
        message.contains(".so").then(|| format!("a system library is missing ({message})"))
    }
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if missing_library(panic.payload()).is_none() {
            report(panic);
        }
    }));
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)).map_err(|payload| {
        missing_library(payload.as_ref()).unwrap_or_else(|| std::panic::resume_unwind(payload))
    })
}
