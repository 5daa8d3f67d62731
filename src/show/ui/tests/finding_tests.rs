//! From a slow run to its cause, and to trying the remedy.

use super::*;

#[test]
fn a_finding_leads_to_its_remedy_and_the_gain_is_shown_beside_the_estimate() {
    let mut window = open_small();
    set_problem(&mut window, "convt 2x16x24x24 out=16 k=4 stride=2 pad=1");
    click_all(&mut window, &["Select zero-insert"]);
    window.get_by_label("Wasted arithmetic");
    assert!(text(&window, "where the layer needs").contains("9.44 MFLOP"));

    click_all(&mut window, &["Try split-knit"]);
    assert_eq!(window.state().state.focused().unwrap().selection.algorithm, "split-knit");
    assert!(text(&window, "With split-knit it measures").contains("The estimate was up to"));
    assert!(window.query_by_label("Wasted arithmetic").is_none());
    click_all(&mut window, &["Go back"]);
    window.get_by_label("Wasted arithmetic");
}

#[test]
fn a_recording_has_findings_without_a_gpu() {
    let mut window = open_small();
    click_all(&mut window, &["Show recorded H100 runs"]);
    set_problem(&mut window, CV5);
    click_all(&mut window, &["Select im2win"]);
    assert!(text(&window, "of the 132 SMs").contains("only 104"));
}
