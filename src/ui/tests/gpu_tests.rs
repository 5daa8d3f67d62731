use super::{click, enter, open, screenshot, settle};
use crate::device::DeviceChoice;
use crate::profile::Status;

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn the_window_launches_kernels_and_draws_them() {
    let mut window = open(DeviceChoice::Auto, [1440.0, 860.0], 1.5);
    settle(&mut window);
    for levels in ["1", "5"] {
        enter(&mut window, "Levels", levels);
        settle(&mut window);
    }
    click(&mut window, "Run");
    settle(&mut window);
    let runs = &window.state().state.runs;
    assert_eq!(runs.len(), 6);
    assert!(
        runs.iter()
            .all(|run| run.status == Status::Ok && !run.measurement.as_ref().unwrap().kernels.is_empty())
    );
    assert!(screenshot(&mut window, "gpu")[..3].iter().all(|&pixels| pixels > 30));
}
