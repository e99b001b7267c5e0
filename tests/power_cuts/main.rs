//! Cuts the power of an emulated machine under a run, boots it again, and checks the promises of `docs/recovery.md`.
//!
//! A cut loses all that the guest's kernel had not yet written. It does not reorder writes, as a drive's cache may.
//!
//! | Variable | Meaning |
//! |---|---|
//! | `BENCHGATE_TEST_CUTS` | How many cuts to make |
//! | `BENCHGATE_TEST_FIRST_CUT` | The number of the first, to make one again |
//! | `BENCHGATE_TEST_PROGRAM` | Another binary for the guest to run |
//! | `BENCHGATE_GUEST_DIR` | Where `.ci/prepare-guest` put the kernel |

// A musl build would only repeat the same cuts.
#![cfg(all(target_os = "linux", target_arch = "x86_64", target_env = "gnu"))]

mod boot_files;
mod cut;
mod disks;
mod equipment;
mod guest;
mod inspection;
mod journal;
mod outage;
mod promise;
mod summary;
#[path = "../cli/support.rs"]
#[expect(
    dead_code,
    reason = "most of it serves the tests that run outside a guest"
)]
mod support;
mod transcript;

use boot_files::BootFiles;
use cut::Cut;
use disks::Disks;
use equipment::Equipment;
use guest::Guest;
use summary::Summary;

const DEFAULT_CUTS: usize = 6;

fn number_from(variable: &str) -> Option<usize> {
    let text = std::env::var(variable).ok()?;
    Some(
        text.parse()
            .unwrap_or_else(|_| panic!("{variable} must be a number")),
    )
}

#[test]
fn the_promises_of_recovery_hold_wherever_the_power_is_cut() {
    let Some(equipment) = Equipment::find() else {
        return;
    };
    let boot_files = BootFiles::assemble(&equipment);
    let first = number_from("BENCHGATE_TEST_FIRST_CUT").unwrap_or(0);
    let count = number_from("BENCHGATE_TEST_CUTS").unwrap_or(DEFAULT_CUTS);

    let mut summary = Summary::default();
    for cut in (first..first + count).map(Cut::numbered) {
        println!("{cut}");
        let disks = Disks::format(cut.file_system);
        let outage = outage::cause(Guest::boot(&boot_files, &disks), &cut);
        println!("    the last line was: {}", outage.transcript.last_words());
        let findings = inspection::inspect(Guest::boot(&boot_files, &disks), &cut, &outage);
        for breach in &findings.breaches {
            println!("    {breach}");
        }
        summary.add(&cut, &outage, &findings);
    }
    summary.print();
    assert_eq!(
        summary.broken, 0,
        "a promise was broken; the lines above name each cut and what it broke"
    );
}
