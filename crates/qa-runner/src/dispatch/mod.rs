//! Keeps workers supplied with units until each test has its result, whatever becomes of the processes.
//!
//! `state` holds what the dispatcher knows. `pool`, `messages`, `results`, `exits`, `stop` and `collisions` each act
//! on it for one kind of occasion, and `event_loop` calls them in turn. The decisions that need no process are in
//! `phase`, `numbers`, `warmup`, `meter` and `fork_cost`.

mod collisions;
mod event_loop;
mod exits;
mod fork_cost;
mod messages;
mod meter;
mod numbers;
mod phase;
mod pool;
mod results;
mod state;
mod stop;
mod threads;
mod warmup;
mod worker;

pub(crate) use event_loop::dispatch;
