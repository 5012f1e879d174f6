import EventBus
import EventStore

extension Step {
    /// The step as today's servers would have recorded it, if some of its responses are now split into several events or none.
    ///
    /// Each part keeps the position of the event that it comes from.
    ///
    /// - Parameter played: The cascade that they give now. It tells which part of a split event another one answers.
    func splittingResponses(as played: [RecordedEvent], on servers: ServerSet) throws -> Step? {
        guard servers.hasSplits else { return nil }
        var split = Step(first: first)
        // For each recorded ordinal, those of its parts.
        var ordinals = [0..<1]
        var isChanged = false
        for old in responses {
            let parts = try servers.servers.first { type(of: $0).name == old.sender }?.parts(of: old)
            isChanged = isChanged || parts != nil
            let start = split.responses.count + 1
            let causes = ordinals.indices.contains(old.lineage.cause) ? ordinals[old.lineage.cause] : 0..<1
            for var part in parts ?? [NewEvent(copying: old)] {
                let ordinal = split.responses.count + 1
                let claimed = ordinal < played.count ? played[ordinal].lineage.cause : -1
                part.lineage.cause = causes.contains(claimed) ? claimed : min(causes.lowerBound, ordinal - 1)
                split.responses.append(
                    RecordedEvent(
                        part, position: old.position, version: old.version, recorded: old.recorded,
                        request: old.request, ordinal: ordinal))
            }
            ordinals.append(start..<split.responses.count + 1)
        }
        return isChanged ? split : nil
    }
}

extension Server {
    /// The events that one of its old responses stands for. Nil unless they are several, or none.
    fileprivate func parts(of old: RecordedEvent) throws -> [NewEvent]? {
        guard old.hasContent, Event.schema.names.name(ofStored: old.type) != nil else { return nil }
        guard case let values = try old.decodeAll(Event.self), values.count != 1 else { return nil }
        return try values.map { value in
            var part = NewEvent(copying: old)
            (part.type, part.data, part.schemaVersion) = try Event.schema.encode(value)
            part.stream = value.eventStream ?? old.stream
            part.tags = value.eventTags + old.tags.filter { $0.hasPrefix(ServerSet.sessionTagPrefix) }
            return part
        }
    }
}
