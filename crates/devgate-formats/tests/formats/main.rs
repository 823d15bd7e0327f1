mod cases;
mod naming;
mod plans;
mod properties;
mod records;
