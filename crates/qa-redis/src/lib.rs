//! One queue of work for many machines, on Redis Streams.
