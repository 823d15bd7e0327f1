mod discovery;
mod missing;
mod paths;
