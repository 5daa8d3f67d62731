//! What to tell someone who typed a word that is not one of the choices.

/// "did you mean 'levels'? Choose from k, levels or bias", without the question when none is close.
pub fn choices(word: &str, known: &[&str]) -> String {
    let list = match known {
        [] => return "there are none".to_owned(),
        [only] => return format!("the only choice is {only}"),
        [most @ .., last] => format!("{} or {last}", most.join(", ")),
    };
    let closest = known
        .iter()
        .map(|candidate| (strsim::jaro_winkler(word, candidate), candidate))
        .filter(|(similarity, _)| *similarity > 0.85)
        .max_by(|a, b| a.0.total_cmp(&b.0));
    match closest {
        Some((_, candidate)) => format!("did you mean '{candidate}'? Choose from {list}"),
        None => format!("choose from {list}"),
    }
}

#[cfg(test)]
mod tests {
    use super::choices;

    #[test]
    fn only_a_near_miss_gets_a_guess() {
        let keys = ["k", "levels", "bias"];
        assert_eq!(choices("level", &keys), "did you mean 'levels'? Choose from k, levels or bias");
        assert_eq!(choices("zebra", &keys), "choose from k, levels or bias");
    }
}
