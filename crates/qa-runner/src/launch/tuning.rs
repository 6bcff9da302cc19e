//! Tunes Ruby's garbage collector, for either fewer collections or less memory.

use qa_suite::layout;

use crate::config::Config;

/// The settings that make collections rarer. A collection in a fork copies every page that the fork shares.
const GC_SETTINGS: [(&str, &str); 10] = [
    ("RUBY_GC_HEAP_GROWTH_FACTOR", "3"),
    ("RUBY_GC_HEAP_FREE_SLOTS", "200000"),
    ("RUBY_GC_HEAP_FREE_SLOTS_MIN_RATIO", "0.5"),
    ("RUBY_GC_HEAP_FREE_SLOTS_GOAL_RATIO", "0.75"),
    ("RUBY_GC_HEAP_FREE_SLOTS_MAX_RATIO", "0.9"),
    ("RUBY_GC_MALLOC_LIMIT", "67108864"),
    ("RUBY_GC_MALLOC_LIMIT_MAX", "134217728"),
    ("RUBY_GC_OLDMALLOC_LIMIT", "134217728"),
    ("RUBY_GC_OLDMALLOC_LIMIT_MAX", "268435456"),
    ("RUBY_GC_HEAP_OLDOBJECT_LIMIT_FACTOR", "3"),
];

/// The most Rails workers that still get `GC_SETTINGS`. Each worker fills its own spare room, which is in
/// proportion to the heap, and a Rails app's heap is large.
const MOST_TUNED_RAILS_WORKERS: u32 = 4;

fn saves_memory(config: &Config) -> bool {
    config.execution.warmup
        && config.execution.jobs.get() > MOST_TUNED_RAILS_WORKERS
        && layout::is_rails(&config.project)
}

pub(super) fn gc_settings(config: &Config) -> &'static [(&'static str, &'static str)] {
    let user_tuned = std::env::vars_os().any(|(name, _)| name.as_encoded_bytes().starts_with(b"RUBY_GC_"));
    if config.execution.warmup && !user_tuned && !saves_memory(config) { &GC_SETTINGS } else { &[] }
}

/// Whether the loader settles its heap before it forks. That takes a fifth of a second, which a few workers
/// would not repay.
pub(super) fn settles_heap(config: &Config, workers: u32) -> bool {
    workers > MOST_TUNED_RAILS_WORKERS && saves_memory(config)
}
