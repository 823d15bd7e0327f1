mod missing;
mod paths;
