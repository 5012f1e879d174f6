extension Query {
    /// Whether the event passes every filter. The direction and the limit play no part.
    package func matches(_ event: RecordedEvent) -> Bool { matches(event, asType: event.typeBytes) }

    /// False if the stream or the tags of a new event rule it out. That is far quicker than making it a record.
    func mayMatch(_ row: EventBatch.Row, of batch: EventBatch) -> Bool {
        func has(_ wanted: [UInt8]) -> Bool {
            var found = false
            batch.forEachTag(of: row) { found = found || $0.equals(wanted) }
            return found
        }
        return streams.allSatisfy(batch.stream(of: row).equals)
            && alternatives.allSatisfy { $0.contains { $0.tags.allSatisfy(has) } }
    }

    func matches(_ event: RecordedEvent, asType type: Bytes) -> Bool {
        event.position > lowerPosition && event.position <= upperPosition
            && event.time.microseconds >= since && event.time.microseconds < until
            && !(onlyInputs && event.role.isFromServer)
            && streams.allSatisfy(event.streamBytes.equals)
            && prefixes.allSatisfy { event.streamBytes.starts(with: $0) }
            && (!limitsVersions || event.version >= firstVersion && event.version <= lastVersion)
            && !excludedTypes.contains(where: type.equals)
            && alternatives.allSatisfy { $0.contains { $0.matches(event, type: type) } }
    }
}

extension Query.Clause {
    fileprivate func matches(_ event: RecordedEvent, type: Bytes) -> Bool {
        (types.isEmpty || types.contains(where: type.equals))
            && tags.allSatisfy { tag in (0..<event.tagCount).contains { event.tagBytes(at: $0).equals(tag) } }
    }
}
