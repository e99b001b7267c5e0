//! What the traced run of a side has used, and why there was none, in words.

use crate::model::{Proof, TraceObstacle, counted};

pub const NOT_REACHED: &str = "this change does not reach this command";

/// Why a command was not traced, and what was checked all the same.
pub fn untraced_words(obstacle: TraceObstacle) -> String {
    format!(
        "not traced: {}. The files that it names were checked against the work tree and the other sides, \
         but not all that those load",
        obstacle_words(obstacle)
    )
}

pub fn obstacle_words(obstacle: TraceObstacle) -> &'static str {
    match obstacle {
        TraceObstacle::Debugger => "it runs a debugger or a sanitizer",
        TraceObstacle::Setuid => "it runs a setuid program",
        TraceObstacle::HiddenCalls => "a process of it hides its calls",
        TraceObstacle::Refused => "this kernel or container refuses ptrace",
        TraceObstacle::TooLong => "it does too much with files",
        TraceObstacle::FailsTraced => "it fails under the tracer",
        TraceObstacle::OtherSystem => "only Linux on x86-64 and Arm64 has a tracer",
        TraceObstacle::Unknown => "it takes a newer benchgate to say why",
    }
}

/// What a side used, such as `3 files of its own, 41 of dependencies, 12 from elsewhere`.
pub fn usage_words(proof: &Proof) -> String {
    let counts = proof.counts;
    let mut parts = vec![format!("{} of its own", counted(counts.own, "file"))];
    let rest = [
        (counts.laid_in, "laid in from head"),
        (counts.inputs, "shared on purpose"),
        (counts.dependencies, "of dependencies"),
        (counts.others, "from elsewhere"),
    ];
    for (count, words) in rest {
        if count > 0 {
            parts.push(format!("{count} {words}"));
        }
    }
    parts.join(", ")
}
