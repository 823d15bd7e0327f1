//! How the pipeline says "not yet": each `?` either needs steps or stops the run.

use crate::step::Step;
use crate::verdict::End;

#[derive(Clone, Debug, PartialEq)]
pub enum Halt {
    Need(Vec<Step>),
    Stop(End),
}

pub type Flow<T> = Result<T, Halt>;

pub fn need<T>(step: impl Into<Step>) -> Flow<T> {
    Err(Halt::Need(vec![step.into()]))
}

pub fn stop<T>(end: End) -> Flow<T> {
    Err(Halt::Stop(end))
}

/// Needs the steps of both at once. A stop outranks them.
pub fn both<A, B>(a: Flow<A>, b: Flow<B>) -> Flow<(A, B)> {
    match (a, b) {
        (Ok(a), Ok(b)) => Ok((a, b)),
        (Err(Halt::Need(mut steps)), Err(Halt::Need(more))) => {
            for step in more {
                if !steps.contains(&step) {
                    steps.push(step);
                }
            }
            Err(Halt::Need(steps))
        }
        (Err(halt @ Halt::Stop(_)), _) | (_, Err(halt)) | (Err(halt), _) => Err(halt),
    }
}

pub fn all<T>(flows: impl IntoIterator<Item = Flow<T>>) -> Flow<Vec<T>> {
    let mut results = Ok(Vec::new());
    for flow in flows {
        results = both(results, flow).map(|(mut results, next)| {
            results.push(next);
            results
        });
    }
    results
}
