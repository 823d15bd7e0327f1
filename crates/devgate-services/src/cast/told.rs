//! What a cast tells the user, a job and a cache about itself.

use std::collections::{BTreeMap, BTreeSet};

use devgate_model::service::address::Fate;
use devgate_model::service::placeholder::services_in;

use super::Cast;
use crate::server::Means;
use crate::{container, kinds, settings_file};

impl Cast {
    /// Differs whenever tests might fare otherwise. It may hold the user's values.
    pub fn summary(&self) -> String {
        let Self { world, means, fates, passed, exposed, .. } = self;
        format!("{world:?} {means:?} {fates:?} {passed:?} {exposed:?}")
    }

    /// Each service, and how it is started.
    pub fn services(&self) -> Vec<String> {
        let ways = self.means.iter().filter_map(|(name, means)| {
            Some(match means.as_ref().ok()? {
                Means::Program(program) => format!("{name}: {}", program.display()),
                Means::Container(_) => format!(
                    "{name}: a container of {}",
                    container::image(&self.world.services[name])?
                ),
                Means::Command(command) => format!("{name}: `{command}`"),
            })
        });
        ways.collect()
    }

    /// What became of the user's addresses, in sentences. They hold no value.
    pub fn notes(&self) -> Vec<String> {
        let in_files = self.files.iter().flat_map(|file| {
            file.fates.iter().map(|(name, fate)| (format!("{name} in {}", file.path), fate))
        });
        let all = self.fates.iter().map(|(name, fate)| (name.clone(), fate)).chain(in_files);
        let mut by_service: BTreeMap<Option<&str>, Vec<String>> = BTreeMap::new();
        for (name, fate) in all {
            let service =
                if let Fate::Replaced(value) = fate { services_in(value).next() } else { None };
            by_service.entry(service).or_default().push(name);
        }
        let sentences = by_service.into_iter().map(|(service, names)| match service {
            Some(service) => format!("A throw-away {service} takes the place of yours in {}.", names.join(", ")),
            None => format!(
                "Withheld, as addresses of your databases or queues: {}. `[sandbox] pass_env` in your own settings lets one through.",
                names.join(", ")
            ),
        });
        sentences.collect()
    }

    pub(crate) fn withheld_in_files(&self) -> impl Iterator<Item = String> {
        let fates = self.files.iter().flat_map(|file| &file.fates);
        fates.filter(|(_, fate)| matches!(fate, Fate::Withheld(_))).map(|(name, _)| name.clone())
    }

    /// The variables that children get on top of the user's, in the environment or a copied file.
    pub fn variable_names(&self) -> Vec<&str> {
        let lists = self.files.iter().filter(|file| settings_file::is_dotenv(&file.path));
        let fates = self.fates.iter().chain(lists.flat_map(|file| &file.fates));
        let replaced =
            fates.filter(|(_, fate)| matches!(fate, Fate::Replaced(_))).map(|(name, _)| name);
        let of_kinds = self.world.services.values().filter_map(|service| service.kind);
        let defaults =
            of_kinds.flat_map(|kind| kinds::of(kind).facts().defaults).map(|(name, _)| *name);
        let names = self.world.env.keys().chain(replaced).map(String::as_str).chain(defaults);
        Vec::from_iter(BTreeSet::from_iter(names))
    }
}
