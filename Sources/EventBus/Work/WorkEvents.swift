import EventStore

/// How timers and effects are written in a log, as docs/timers.md specifies it. They are ordinary events.
///
/// Each has two tags: one names the bus, and one the timer or the effect. Whatever ends a piece of work is known by
/// its tags alone, which an erase leaves, so no erase can bring finished work back.
package enum WorkEvents {
    package static let timerSet = WorkType.timerSet.rawValue
    package static let timerCancelled = WorkType.timerCancelled.rawValue
    static let effectStarted = WorkType.effectStarted.rawValue
    static let effectFailed = WorkType.effectFailed.rawValue
    static let effectInterrupted = WorkType.effectInterrupted.rawValue
    package static let discarded = WorkType.discarded.rawValue

    private static let busTagPrefix = "bus-work:"

    package static func tag(ofBus stream: String) -> String { busTagPrefix + stream }

    /// The stream of the bus that a tag names, if it names one.
    package static func bus(inTag tag: String) -> String? {
        tag.utf8.starts(with: busTagPrefix.utf8)
            ? String(decoding: tag.utf8.dropFirst(busTagPrefix.utf8.count), as: UTF8.self) : nil
    }

    /// The data of `timerSet`.
    package struct Timer: Codable {
        package struct Input: Codable {
            package var type: String
            package var data: JSON
            package var schema: Int

            package var encoded: EncodedEvent {
                get { (type, data, schema) }
                set { (type, data, schema) = newValue }
            }
        }

        package let key: String
        package let due: Timestamp
        package var input: Input
    }

    /// The data of the three events that tell how an effect is getting on.
    package struct Progress: Codable {
        /// When any process may next begin an attempt.
        let due: Timestamp
        let failures: Int
    }

    static var progressTypes: [String] { [effectStarted, effectFailed, effectInterrupted] }

    package static func isProgress(_ type: String) -> Bool {
        type == effectStarted || type == effectFailed || type == effectInterrupted
    }

    /// The input that a `timerSet` event asks for, with the stream and the tags that it was given then.
    package static func input(of request: RecordedEvent) throws -> NewEvent {
        let input = try request.data.decode(Timer.self).input
        let tags = request.tags.filter { !$0.hasPrefix(ServerSet.sessionTagPrefix) }
        var event = NewEvent(type: input.type, stream: request.stream, data: input.data, tags: tags)
        event.schemaVersion = input.schema
        return event
    }
}

/// Names one timer or effect of a bus. Like all names in a log, keys compare by their bytes.
package struct WorkID: Hashable, Sendable {
    private static let timerPrefix = "bus-timer:"
    private static let effectPrefix = "bus-effect:"

    /// Each piece of work has a tag of its own, and an effect must not be left without its answer.
    static var tagRules: TagRules { TagRules(unkept: [timerPrefix, effectPrefix], answered: [effectPrefix]) }

    let tagBytes: [UInt8]

    package init(timer key: String) { tagBytes = Array((Self.timerPrefix + key).utf8) }

    package init(effect key: String) { tagBytes = Array((Self.effectPrefix + key).utf8) }

    package init?(tag: Bytes) {
        guard tag.starts(with: Self.timerPrefix.utf8) || tag.starts(with: Self.effectPrefix.utf8) else { return nil }
        tagBytes = Array(tag)
    }

    /// The work that an event asks for, tells of or ends, if any.
    package init?(of record: RecordedEvent) {
        defer { withExtendedLifetime(record) {} }
        guard let id = (0..<record.tagCount).lazy.compactMap({ WorkID(tag: record.tagBytes(at: $0)) }).first else {
            return nil
        }
        self = id
    }

    package var isTimer: Bool { tagBytes.starts(with: Self.timerPrefix.utf8) }
    package var tag: String { String(decoding: tagBytes, as: UTF8.self) }

    package var key: String {
        String(decoding: tagBytes.dropFirst((isTimer ? Self.timerPrefix : Self.effectPrefix).utf8.count), as: UTF8.self)
    }

    var description: String { "\(isTimer ? "timer" : "effect") \(key.debugDescription)" }
}
