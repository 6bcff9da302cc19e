//! Encodes events for Redis: a header line with what TAP-J leaves out, then TAP-J, all deflated.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};

use flate2::Compression;
use flate2::read::ZlibDecoder;
use flate2::write::ZlibEncoder;
use itertools::Itertools;
use qa_tapj::probe::Probe;
use qa_tapj::{Event, Reader, Running, Suite, WorkerId};
use serde::{Deserialize, Serialize};

use crate::config::ProbeSettings;

#[derive(Default, Serialize, Deserialize)]
struct BatchHeader {
    is_sampled: bool,
    is_traced: bool,
    is_covered: bool,
    probes: Vec<Probe>,
    /// The test that each worker began last, and whether it is over.
    latest: BTreeMap<WorkerId, (String, bool)>,
}

pub(super) struct EventBatch {
    pub(super) events: Vec<Event>,
    /// The probes that the batch's node has on.
    pub(super) probes: ProbeSettings,
}

pub(super) fn pack(events: &[Event], probes: &ProbeSettings) -> Vec<u8> {
    let mut header = BatchHeader {
        is_sampled: probes.samples,
        is_traced: probes.trace,
        is_covered: probes.coverage,
        ..BatchHeader::default()
    };
    for event in events {
        match event {
            Event::Probed(probe) => header.probes.push(probe.clone()),
            Event::TestStarted(test) => drop(header.latest.insert(test.worker, (test.name.clone(), false))),
            Event::TestFinished(test) => {
                if let Some((_, is_over)) =
                    test.last.place.and_then(|place| header.latest.get_mut(&place.worker))
                {
                    *is_over = true;
                }
            }
            _ => {}
        }
    }
    deflate(format!("{}\n{}", to_json(&header), to_tapj(&Suite::default(), events)).as_bytes())
}

pub(super) fn unpack(bytes: &[u8]) -> io::Result<EventBatch> {
    let (mut text, mut first_line) = (inflate(bytes), String::new());
    text.read_line(&mut first_line)?;
    let BatchHeader { is_sampled, is_traced, is_covered, probes, latest } =
        serde_json::from_str(&first_line)?;
    let starts = |wanted: bool| {
        let tests = latest.iter().filter(move |(_, (_, is_over))| *is_over == wanted);
        tests.map(|(&worker, (name, _))| Event::TestStarted(Running { worker, name: name.clone() }))
    };
    let (_, results) = from_tapj(text)?;
    let events =
        starts(true).chain(results).chain(starts(false)).chain(probes.into_iter().map(Event::Probed));
    let probes = ProbeSettings {
        samples: is_sampled,
        trace: is_traced,
        coverage: is_covered,
        ..ProbeSettings::default()
    };
    Ok(EventBatch { events: events.collect(), probes })
}

pub(super) fn to_tapj(suite: &Suite, events: &[Event]) -> String {
    let mut text = Vec::new();

    let start = Event::SuiteStarted(Box::new(suite.clone()));
    qa_tapj::write_events(&mut text, [&start].into_iter().chain(events)).expect("memory can be written to");
    String::from_utf8(text).expect("JSON is UTF-8")
}

pub(super) fn from_tapj(text: impl BufRead) -> io::Result<(Suite, Vec<Event>)> {
    let mut events = Reader::new(text).map(|event| event.map_err(io::Error::other));
    let Some(Event::SuiteStarted(suite)) = events.next().transpose()? else {
        return Err(io::Error::other("it has no suite"));
    };
    Ok((*suite, events.try_collect()?))
}

pub(super) fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("plain data has a JSON form")
}

pub(super) fn deflate(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).and_then(|()| encoder.finish()).expect("memory can be written to")
}

pub(super) fn inflate(bytes: &[u8]) -> BufReader<impl Read> {
    BufReader::new(ZlibDecoder::new(bytes))
}
