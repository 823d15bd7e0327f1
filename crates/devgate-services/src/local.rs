//! The user's own servers on this machine, which an address in the code would reach.

use devgate_lang::LANGUAGES;
use devgate_model::service::store::Store;

use crate::port::is_listened_on;

/// The kinds on whose usual port something listens.
pub fn listening() -> Vec<Store> {
    Store::all().filter(|store| store.usual_port().is_some_and(is_listened_on)).collect()
}

/// Text in a manifest that shows a project to use this kind: its name, or a driver's.
pub fn drivers(store: Store) -> Vec<&'static str> {
    let named = LANGUAGES.iter().filter_map(|language| language.facts.drivers.get(store.name()));
    named.flatten().map(String::as_str).chain([store.name()]).collect()
}

/// Text in the code that shows the same: a URL, or the usual port.
pub fn addresses(store: Store) -> Vec<String> {
    let urls = store.words().iter().map(|word| format!("{word}://"));
    let port = store.usual_port().map(|port| port.to_string());
    urls.chain(port).collect()
}
