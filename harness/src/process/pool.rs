//! A worker's fork servers for one side, bounded in number.

use tracing::debug;

/// A server that has loaded pandas holds about 100 MiB, and a bundle may have any number of items.
const MAX_SERVERS: usize = 6;

/// Servers by the modules that they have loaded.
pub struct Pool<S> {
    servers: Vec<(Vec<String>, S)>,
}

impl<S: Clone> Pool<S> {
    pub fn new() -> Self {
        Self { servers: Vec::new() }
    }

    /// The server that has loaded `modules`, which `make` makes if there is none.
    pub fn get(&mut self, modules: &[String], make: impl FnOnce() -> S) -> S {
        if let Some((_, server)) = self.servers.iter().find(|(loaded, _)| loaded == modules) {
            return server.clone();
        }
        // Items come round in the same order for each student. Dropping the oldest server would therefore always
        // drop the one that is needed next, whereas dropping the newest keeps all the others.
        if self.servers.len() == MAX_SERVERS
            && let Some((loaded, _)) = self.servers.pop()
        {
            debug!(?loaded, "dropping an idle fork server");
        }
        let server = make();
        self.servers.push((modules.to_vec(), server.clone()));
        server
    }
}

#[cfg(test)]
mod tests {
    use std::rc::Rc;

    use super::*;

    #[test]
    fn servers_are_bounded_and_most_survive_a_round_of_more_items() {
        let items = MAX_SERVERS + 2;
        let alive = Rc::new(());
        let mut pool = Pool::new();
        let mut started = 0;
        for item in (0..items).chain(0..items) {
            pool.get(&[item.to_string()], || {
                started += 1;
                Rc::clone(&alive)
            });
            assert!(Rc::strong_count(&alive) - 1 <= MAX_SERVERS);
        }
        assert_eq!(started, items + 3);
    }
}
