mod inert;
mod scrub;
