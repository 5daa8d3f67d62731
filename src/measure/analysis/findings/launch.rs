//! What a kernel's grid and resources show without any counter: idle SMs, a tail and low occupancy.

use super::step::Step;
use super::{Cause, Evidence, Limiter};
use crate::compute::backend::KernelReport;
use crate::compute::device::{Gpu, REGISTERS_PER_SM, WARP};

/// With more than two warps for each scheduler, an SM hides most waits.
const FEW_WARPS: usize = 8;

pub fn causes(step: &Step<'_>) -> Vec<Cause> {
    // A file may hold any numbers.
    let is_possible = |kernel: &KernelReport| {
        (1..1 << 32).contains(&kernel.blocks)
            && (1..=1024).contains(&kernel.threads)
            && (1..=64).contains(&kernel.blocks_per_multiprocessor)
    };
    let Some((kernel, gpu)) = step.kernel.filter(|(kernel, _)| is_possible(kernel)) else {
        return Vec::new();
    };
    [unfilled(step, kernel, gpu), low_occupancy(step, kernel, gpu)].into_iter().flatten().collect()
}

/// The share of the SMs' time for which a grid has work, if its blocks are alike. A thin last wave runs faster
/// than a full one, so the truth lies between counting whole waves and counting each SM's blocks.
pub fn fill(blocks: usize, blocks_per_sm: usize, gpu: Gpu) -> f64 {
    let in_whole = |unit: usize| blocks as f64 / blocks.next_multiple_of(unit) as f64;
    let (by_sms, wave) = (in_whole(gpu.multiprocessors), blocks_per_sm * gpu.multiprocessors);
    if blocks <= wave { by_sms } else { (by_sms * in_whole(wave)).sqrt() }
}

fn unfilled(step: &Step<'_>, kernel: &KernelReport, gpu: Gpu) -> Option<Cause> {
    let (blocks, multiprocessors) = (kernel.blocks, gpu.multiprocessors);
    let resident = kernel.blocks_per_multiprocessor;
    let evidence = match blocks {
        _ if blocks < multiprocessors => Evidence::IdleSms { blocks, multiprocessors },
        _ => Evidence::TailWave { blocks, wave: (blocks / multiprocessors).min(resident) * multiprocessors },
    };
    // The counters also see a persistent kernel's uneven tiles, which its grid does not show.
    let (modelled, balance) = (fill(blocks, resident, gpu), step.metric("balance"));
    let idle = 1.0 - balance.map_or(modelled, |balance| balance.min(modelled));
    (idle > 0.0).then(|| Cause {
        evidence,
        saved_us: Some(step.saving(idle)),
        is_measured: balance.is_some_and(|it| it <= modelled),
    })
}

fn low_occupancy(step: &Step<'_>, kernel: &KernelReport, gpu: Gpu) -> Option<Cause> {
    let resident = kernel.blocks_per_multiprocessor;
    let warps = resident * kernel.threads.div_ceil(WARP);
    // More room would not help a grid that already fits at once, such as a persistent GEMM's.
    if warps > FEW_WARPS || kernel.blocks <= resident * gpu.multiprocessors {
        return None;
    }
    let limiter = if gpu.blocks_that_fit(kernel.shared_bytes.min(1 << 24)) <= resident {
        Limiter::SharedBytes(kernel.shared_bytes)
    } else if kernel.registers.saturating_mul((resident + 1) * kernel.threads) > REGISTERS_PER_SM * 7 / 8 {
        Limiter::Registers(kernel.registers)
    } else {
        Limiter::BlockThreads(kernel.threads)
    };
    // Twice the warps would fill about half of the slots in which nothing is issued.
    let saved_us = step.metric("issue").map(|issue| step.saving((1.0 - issue) / 2.0));
    let evidence =
        Evidence::LowOccupancy { warps, most_warps: gpu.threads_per_multiprocessor / WARP, limiter };
    Some(Cause { evidence, saved_us, is_measured: saved_us.is_some() })
}
