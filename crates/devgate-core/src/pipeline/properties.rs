//! Properties of `next`.
