//! Every colour of the window and of exported figures, and each algorithm's marker.

use std::f32::consts::TAU;

use ecolor::Color32;
use emath::{Pos2, Vec2};

use crate::compute::algorithms::Registry;

pub struct Palette {
    /// Behind a view, and inside text fields.
    pub canvas: Color32,
    pub panel: Color32,
    pub control: Color32,
    pub hovered: Color32,
    pub line: Color32,
    pub strong_text: Color32,
    pub text: Color32,
    pub weak_text: Color32,
    pub accent: Color32,
    pub on_accent: Color32,
    pub selected: Color32,
    /// For all that is of the second card.
    pub other_card: Color32,
    pub success: Color32,
    pub warning: Color32,
    pub error: Color32,
    /// After Okabe and Ito, whose colours stay apart for colour-blind readers.
    pub series: [Color32; 15],
}

pub const DARK: Palette = Palette {
    canvas: rgb(0x0b0d0f),
    panel: rgb(0x131619),
    control: rgb(0x20252a),
    hovered: rgb(0x2e353c),
    line: rgb(0x262b31),
    strong_text: rgb(0xf2f4f6),
    text: rgb(0xc3c9d0),
    weak_text: rgb(0x868f99),
    accent: rgb(0x3673f0),
    on_accent: rgb(0xffffff),
    selected: rgb(0x1b2f55),
    other_card: rgb(0x7fa8ff),
    success: rgb(0x4fd1a5),
    warning: rgb(0xf0b44c),
    error: rgb(0xff7a70),
    series: [
        rgb(0xe69f00),
        rgb(0x56b4e9),
        rgb(0x1fc795),
        rgb(0xdd8ab8),
        rgb(0xf0e442),
        rgb(0xf0742a),
        rgb(0x9d8cff),
        rgb(0x4fe0e0),
        rgb(0xc9a27e),
        rgb(0xe07cf0),
        rgb(0x9fb0c3),
        rgb(0xff6b8b),
        rgb(0x8fd130),
        rgb(0x7aa2ff),
        rgb(0xe4e8ec),
    ],
};

pub const LIGHT: Palette = Palette {
    canvas: rgb(0xffffff),
    panel: rgb(0xf6f7f9),
    control: rgb(0xe6e9ed),
    hovered: rgb(0xd6dbe1),
    line: rgb(0xdde1e6),
    strong_text: rgb(0x101418),
    text: rgb(0x353c45),
    weak_text: rgb(0x656e79),
    accent: rgb(0x2461dc),
    on_accent: rgb(0xffffff),
    selected: rgb(0xd7e4fc),
    other_card: rgb(0x2461dc),
    success: rgb(0x0a7d5c),
    warning: rgb(0x96600a),
    error: rgb(0xc22f26),
    series: [
        rgb(0xb87700),
        rgb(0x0072b2),
        rgb(0x008a64),
        rgb(0xb5568c),
        rgb(0x857c00),
        rgb(0xd55e00),
        rgb(0x6450d6),
        rgb(0x00858f),
        rgb(0x8c5e34),
        rgb(0xa22fb5),
        rgb(0x596b80),
        rgb(0xd01f52),
        rgb(0x4e8a00),
        rgb(0x2f54b8),
        rgb(0x22272e),
    ],
};

impl Palette {
    /// For one of several phases or bands. None is the accent's blue, or the first of the series.
    pub fn group(&self, number: usize) -> Color32 {
        const SERIES: [usize; 9] = [2, 6, 3, 1, 4, 7, 12, 8, 9];
        self.series[SERIES[number % SERIES.len()]]
    }
}

const fn rgb(hex: u32) -> Color32 {
    let [_, red, green, blue] = hex.to_be_bytes();
    Color32::from_rgb(red, green, blue)
}

/// From `-1` in blue through `0` in near-black to `1` in orange. Like a photograph, it has no theme.
pub fn signed_colour(value: f32) -> Color32 {
    const BELOW: [Color32; 3] = [rgb(0x14171c), rgb(0x2b7fd4), rgb(0xd2f0ff)];
    const ABOVE: [Color32; 3] = [BELOW[0], rgb(0xd9690f), rgb(0xfff0c2)];
    let (stops, along) = (if value < 0.0 { BELOW } else { ABOVE }, 2.0 * value.abs().min(1.0));
    if along < 1.0 {
        stops[0].lerp_to_gamma(stops[1], along)
    } else {
        stops[1].lerp_to_gamma(stops[2], along - 1.0)
    }
}

/// The colour scale of heat maps, for values from 0 to 1.
pub fn heat_colour(share: f64) -> Color32 {
    let colour = colorous::VIRIDIS.eval_continuous(share);
    Color32::from_rgb(colour.r, colour.g, colour.b)
}

/// For one of more things than a palette has colours. Steps of the golden ratio keep near numbers far apart in hue.
pub fn distinct_colour(number: usize) -> Color32 {
    ecolor::HsvaGamma {
        h: (number as f32 * 0.618_034).fract(),
        s: 0.62,
        v: [0.9, 0.72][number / 8 % 2],
        a: 1.0,
    }
    .into()
}

/// An algorithm's colour and shape, which are the same in every view.
#[derive(Clone, Copy)]
pub struct Marker {
    pub colour: Color32,
    pub symbol: Symbol,
}

#[derive(Clone, Copy)]
pub enum Symbol {
    Square,
    Up,
    Circle,
    Diamond,
    Down,
    Left,
}

impl Marker {
    pub fn of(palette: &Palette, algorithm: &str) -> Self {
        const SYMBOLS: [Symbol; 5] =
            [Symbol::Square, Symbol::Up, Symbol::Circle, Symbol::Diamond, Symbol::Down];
        // A user's file has a shape of its own. Its colour is from its name, and so stays as other files come and go.
        let of_name = || algorithm.bytes().fold(0, |sum, byte| (31 * sum + usize::from(byte)) % 9973);
        let position = Registry::built_in().position(algorithm);
        let symbol = position.map_or(Symbol::Left, |at| SYMBOLS[at % SYMBOLS.len()]);
        Self { colour: palette.series[position.unwrap_or_else(of_name) % palette.series.len()], symbol }
    }

    pub fn dot(colour: Color32) -> Self {
        Self { colour, symbol: Symbol::Circle }
    }

    pub fn faded(self, opacity: f32) -> Self {
        Self { colour: self.colour.gamma_multiply(opacity), ..self }
    }

    /// How many corners it has, and the share of a turn to the first.
    fn corners(self) -> (usize, f32) {
        match self.symbol {
            Symbol::Square => (4, 0.125),
            Symbol::Up => (3, 0.75),
            Symbol::Circle => (24, 0.0),
            Symbol::Diamond => (4, 0.0),
            Symbol::Down => (3, 0.25),
            Symbol::Left => (3, 0.5),
        }
    }

    /// The distance to its corners. With few corners it is larger, so that all markers look equally large.
    pub fn reach(self, radius: f32) -> f32 {
        radius * (1.0 + 3.2 / self.corners().0.pow(2) as f32)
    }

    pub fn outline(self, centre: Pos2, radius: f32) -> Vec<Pos2> {
        let (count, turn) = self.corners();
        let corner =
            |index| centre + self.reach(radius) * Vec2::angled(TAU * (turn + index as f32 / count as f32));
        (0..count).map(corner).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_built_in_algorithm_has_a_colour_of_its_own() {
        for palette in [&DARK, &LIGHT] {
            let algorithms = Registry::built_in().iter();
            let colours = Vec::from_iter(algorithms.map(|it| Marker::of(palette, &it.name).colour));
            assert_eq!(std::collections::HashSet::<_>::from_iter(&colours).len(), colours.len());
        }
    }
}
