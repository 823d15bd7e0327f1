//! File locks, which the system frees when their holder dies.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::time::Duration;

use crate::Result;

const POLL: Duration = Duration::from_millis(10);

pub struct Lock(#[expect(dead_code, reason = "closing the file frees the lock")] File);

impl Lock {
    pub fn try_take(path: &Path) -> Result<Option<Self>> {
        let file = fs_err::File::options().create(true).append(true).open(path)?.into_file();
        match file.try_lock() {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error.into()),
        }
    }

    /// `None` if it is still held after `patience`.
    pub async fn take_within(path: &Path, patience: Duration) -> Result<Option<Self>> {
        match tokio::time::timeout(patience, Self::take(path)).await {
            Ok(lock) => lock.map(Some),
            Err(_) => Ok(None),
        }
    }

    pub async fn take(path: &Path) -> Result<Self> {
        loop {
            if let Some(lock) = Self::try_take(path)? {
                return Ok(lock);
            }
            tokio::time::sleep(POLL).await;
        }
    }

    pub fn is_held(path: &Path) -> bool {
        File::open(path)
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }
}
