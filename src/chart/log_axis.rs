//! Axes whose coordinate is the base-ten logarithm of the value.

/// More would be too close together to see.
const MOST_DECADES: f64 = 60.0;

pub struct Tick {
    pub position: f64,
    /// In decades, about how far it is to the next tick that matters as much.
    pub spacing: f64,
}

/// One at each power of ten and at its multiples.
pub fn ticks(from: f64, to: f64) -> Vec<Tick> {
    if !(0.0..MOST_DECADES).contains(&(to - from)) {
        return Vec::new();
    }
    let in_decade = |decade: i32| {
        (1..10).map(move |multiple| Tick {
            position: f64::from(decade) + f64::from(multiple).log10(),
            spacing: match multiple {
                1 => 1.0,
                2 | 5 => 0.3,
                _ => 0.05,
            },
        })
    };
    (from.floor() as i32..=to.floor() as i32)
        .flat_map(in_decade)
        .filter(|tick| (from..=to).contains(&tick.position))
        .collect()
}

/// A tick's value, with no digit to spare.
pub fn label(position: f64) -> String {
    let (value, decimals) = (10_f64.powf(position), (-(position + 1e-9).floor()).max(0.0) as usize);
    if position.abs() > 6.0 { format!("{value:.0e}") } else { format!("{value:.decimals$}") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ticks_fall_on_round_values() {
        let major = ticks(-1.5, 1.2).into_iter().filter(|tick| tick.spacing > 0.1);
        assert_eq!(
            major.map(|tick| label(tick.position)).collect::<Vec<_>>(),
            ["0.05", "0.1", "0.2", "0.5", "1", "2", "5", "10"]
        );
        assert!(ticks(f64::NEG_INFINITY, 0.0).is_empty());
    }
}
