use super::protocol::{Reply, Request};
use super::*;
use crate::compute::algorithms::Selection;
use crate::compute::device::DeviceChoice;
use crate::measure::profile::{Job, Settings};
use crate::tests::{mutated, seeded};

fn job(problem: &str) -> Job {
    let selections = ["wt-onepass", "direct", "wt-fused"].map(Selection::with_defaults).into();
    Job {
        problem: problem.parse().unwrap(),
        selections,
        settings: Settings { sampling_budget_s: 1e-3, ..Settings::default() },
    }
}

fn answers(requests: &[Request]) -> Vec<String> {
    let (input, mut output) =
        (String::from_iter(requests.iter().map(|it| serde_json::to_string(it).unwrap() + "\n")), Vec::new());
    serve(std::io::Cursor::new(input), &mut output, &Default::default(), || ()).unwrap();
    String::from_utf8(output).unwrap().lines().map(str::to_owned).collect()
}

fn conversation() -> Vec<Request> {
    vec![
        Request::Hello,
        Request::Open(Target { device: DeviceChoice::Cpu, ..Target::default() }),
        Request::Measure(Box::new(job("wtconv 1x2x8x8")), Vec::new()),
    ]
}

#[test]
fn mutated_messages_are_refused_or_shown_and_never_panic() {
    let requests =
        Vec::from_iter(conversation().iter().map(|request| serde_json::to_string(request).unwrap()));
    let replies = answers(&conversation());
    assert!(
        ["Hello", "Opened", "Preliminary", "Final", "Done"]
            .iter()
            .all(|kind| replies.concat().contains(kind))
    );
    let understood = std::cell::Cell::new(0);
    seeded(4000, mutated([requests, replies].concat()), |line| {
        match serde_json::from_str(&line) {
            Ok(Reply::Update(crate::measure::profile::Update::Final(_, run))) if run.defect().is_none() => {
                crate::tests::draw_everything(vec![*run])
            }
            Ok(_) => {}
            Err(_) => {
                drop(serde_json::from_str::<Request>(&line).map(|_| understood.set(understood.get() + 1)))
            }
        }
        Ok(())
    });
    assert!(understood.get() > 10);
}

#[test]
fn a_mutated_request_gets_an_answer() {
    let lines = Vec::from_iter(conversation().iter().map(|request| serde_json::to_string(request).unwrap()));
    let input = std::cell::RefCell::new(lines[1].clone() + "\n");
    seeded(400, mutated(lines[2..].to_vec()), |line| {
        // A large problem or budget is legal, and only slow.
        let is_quick = |problem: crate::compute::problem::Problem, settings: Settings| {
            problem.flops() < 10_000_000 && settings.sampling_budget_s < 0.01
        };
        let is_slow = match serde_json::from_str(&line) {
            Ok(Request::Measure(job, _)) => !is_quick(job.problem, job.settings),
            _ => line.contains('\n') || line.trim().is_empty(),
        };
        input.borrow_mut().extend((!is_slow).then_some(line + "\n"));
        Ok(())
    });
    let (input, mut output) = (input.into_inner(), Vec::new());
    serve(std::io::Cursor::new(input.clone()), &mut output, &Default::default(), || ()).unwrap();
    let is_final = |line: &&str| !matches!(serde_json::from_str(line).unwrap(), Reply::Update(_));
    assert_eq!(String::from_utf8(output).unwrap().lines().filter(is_final).count(), input.lines().count());
}

#[test]
fn a_job_that_is_no_longer_wanted_is_dropped_and_the_next_is_done() {
    let mut pool =
        Pool::start(&[Launcher::Thread], &Target { device: DeviceChoice::Cpu, ..Target::default() }, || ());
    let endless = Job {
        settings: Settings { sampling_budget_s: 1e6, noise_target: 0.0, ..Settings::default() },
        ..job("wtconv 8x8x64x64")
    };
    pool.want(vec![endless]);
    let mut measured = Vec::new();
    while pool.job_count() > 0 {
        std::thread::sleep(std::time::Duration::from_millis(2));
        for event in pool.poll() {
            match event {
                Event::Preliminary(run) if run.problem.input.n == 8 => pool.want(vec![job("wtconv 1x2x8x8")]),
                Event::Measured(_, runs, _) => measured.extend(runs),
                _ => {}
            }
        }
    }
    assert_eq!(
        Vec::from_iter(measured.iter().map(|run| (run.problem.input.n, run.status.name()))),
        [(1, "ok"), (1, "unsupported"), (1, "ok")]
    );
    let [first, second] = [0, 2].map(|index| measured[index].verified().unwrap());
    assert!(
        first.benchmark_id.is_some()
            && (first.benchmark_id, first.samples_us.len()) == (second.benchmark_id, second.samples_us.len())
    );
}
