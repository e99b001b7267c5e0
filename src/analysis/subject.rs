//! What a verdict is about.

use super::reason::Reason;
use crate::model::{Better, MetricInfo, ResultId};

/// A metric of the whole run, or of one of its named results.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub metric: &'a MetricInfo,
    pub result: Option<ResultId>,
}

impl Subject<'_> {
    /// Fails if nothing has said which way it is better.
    pub fn check_direction(self) -> Result<(), Reason> {
        if self.metric.better == Better::Unstated {
            let metric = self.metric.name.clone();
            return Err(Reason::NoDirection { metric });
        }
        Ok(())
    }
}

/// As much of a subject as it takes to find its series, and to divide by it.
#[derive(Clone, Copy)]
pub struct Track<'a> {
    pub metric: &'a str,
    pub result: Option<ResultId>,
    pub may_be_zero: bool,
}

/// A metric of the whole run that is never zero, by its name.
impl<'a> From<&'a str> for Track<'a> {
    fn from(metric: &'a str) -> Self {
        Self {
            metric,
            result: None,
            may_be_zero: false,
        }
    }
}

impl<'a> From<Subject<'a>> for Track<'a> {
    fn from(subject: Subject<'a>) -> Self {
        Self {
            metric: &subject.metric.name,
            result: subject.result,
            may_be_zero: subject.metric.may_be_zero,
        }
    }
}
