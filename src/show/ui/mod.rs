//! The window. Views and panels read the [`state::State`] and queue [`Command`]s, which the
//! [`controller::Controller`] carries out. None of those three knows which views there are.

mod app;
mod background;
mod bars;
mod canvas;
mod command;
mod controller;
mod device_menu;
mod files;
mod menus;
mod panels;
mod plot;
mod presentation;
mod search;
mod side_panels;
mod state;
mod table;
mod tabs;
#[cfg(test)]
mod tests;
mod theme;
mod view;
mod views;
mod widgets;

use std::path::PathBuf;

use command::Command;

use crate::measure::import::document::Document;
use crate::measure::session::ConfigFolder;
use crate::measure::worker::{Launcher, Target};

/// Returns when the window is closed.
pub fn open(
    launchers: Vec<Launcher>,
    target: Target,
    opened: Option<(PathBuf, Document)>,
) -> Result<(), String> {
    let icon = crate::show::export::rendered(include_str!("../../../assets/icon.svg")).ok();
    let viewport = egui::ViewportBuilder::default()
        .with_app_id("convscope")
        .with_icon(icon.and_then(|png| eframe::icon_data::from_png_bytes(&png).ok()).unwrap_or_default())
        .with_inner_size([1440.0, 860.0])
        .with_min_inner_size([640.0, 400.0]);
    let create = move |creation: &eframe::CreationContext<'_>| {
        let context = &creation.egui_ctx;
        theme::install(context);
        let mut app = app::App::new(context, launchers, target, ConfigFolder::of_user());
        if let Some((path, document)) = opened {
            let commands = app.controller.files.open(&mut app.state, path, document);
            app.execute(context, commands);
        }
        Ok(Box::new(app) as Box<dyn eframe::App>)
    };
    let options = eframe::NativeOptions { viewport, ..Default::default() };
    // The windowing libraries panic when one of the system's is missing.
    let outcome = catch_missing_library(|| eframe::run_native("convscope", options, Box::new(create)));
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

/// Turns a panic about a missing library into its message. Any other panic is a bug, and is resumed.
fn catch_missing_library<T>(work: impl FnOnce() -> T) -> Result<T, String> {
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
