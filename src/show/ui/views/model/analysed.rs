//! The networks and the plot of the Model view. A large model takes longer than a frame to work through.

use crate::measure::analysis::network::Network;
use crate::measure::analysis::{Card, recorded_device};
use crate::measure::session::Runs;
use crate::measure::session::view_state::RooflineState;
use crate::show::chart::network;
use crate::show::chart::plot::Plot;
use crate::show::ui::state::{RunsKey, State};
use crate::show::ui::theme;

/// Everything that [`Analysed`] depends on.
#[derive(Clone, PartialEq)]
pub struct Key {
    pub runs: RunsKey,
    /// The position of the shown suite.
    pub shown: usize,
    pub settings: RooflineState,
    pub selected: Option<usize>,
    pub is_dark: bool,
}

pub struct Analysed {
    /// One for each suite.
    pub networks: Vec<Network>,
    pub other_card: Option<Card>,
    /// The shown suite on that card, if it has runs of any layer.
    pub on_other_card: Option<Network>,
    pub plot: Option<Plot>,
}

/// Takes what it needs from the state, and returns the work for another thread.
pub fn work(state: &State) -> Option<impl FnOnce(Key) -> Analysed + Send + use<>> {
    let (device, ceilings, settings) = (state.device()?.clone(), state.ceilings(), state.settings);
    let (all, suites) = (state.store().all().to_vec(), state.view_state.compare.suites.clone());
    Some(move |key: Key| {
        let mut runs = Runs::from_iter(all);
        ceilings.into_iter().for_each(|ceilings| runs.raise_ceilings(&device, ceilings));
        let filtered = runs.on(&device, settings.cache, settings.workspace_limit);
        let networks = Vec::from_iter(suites.iter().map(|suite| Network::of(suite, filtered)));
        let palette = theme::palette_of(key.is_dark);
        let plot = network::plot(&networks[key.shown], filtered, &key.settings, key.selected, palette);
        let other_card = Card::overlaid(&key.settings, &runs, &device);
        let on_other_card = other_card
            .as_ref()
            .and_then(|card| recorded_device(&card.name, &runs))
            .map(|(device, runs)| runs.on(device, settings.cache, settings.workspace_limit))
            .map(|runs| Network::of(&suites[key.shown], runs))
            .filter(|network| network.layers.iter().any(|layer| layer.best().is_some()));
        Analysed { networks, other_card, on_other_card, plot }
    })
}
