/// An event's type and content, as the log holds them.
package typealias EncodedEvent = (type: String, data: JSON, schemaVersion: Int)

/// A schema, whatever its Swift type.
package protocol AnyEventSchema: AnyObject, Sendable {
    var swiftType: Any.Type { get }
    var names: EventNames { get }
    /// Nil if its types cannot be listed.
    var family: EventFamily? { get }

    /// A stored event as today's code would write it. Empty if its type is another's.
    func modernized(_ stored: EncodedEvent) throws -> [EncodedEvent]
    /// The version that is written now under one of its names.
    func schemaVersion(of name: String) -> Int
    /// As `modernized`, but the data is only upcast, so it keeps the keys that the Swift type does not read.
    func upgraded(_ stored: EncodedEvent, readAs name: String) throws -> [EncodedEvent]
    /// Whether an event is stored otherwise than today's code would store it.
    func isOld(type: String, schemaVersion: Int, readAs name: String) -> Bool
}

/// The one schema of each Swift type.
private let schemas = Guarded<[ObjectIdentifier: any AnyEventSchema]>([:])

extension DomainEvent {
    package static var anySchema: any AnyEventSchema { schema }

    /// Fetch it once for many events, since this takes a lock.
    package static var schema: EventSchema<Self> {
        let key = ObjectIdentifier(Self.self)
        if let known = schemas.withLock({ $0[key] }) { return unsafeDowncast(known, to: EventSchema<Self>.self) }
        // Making one runs the app's code, so that happens outside the lock.
        let made = EventSchema<Self>()
        let first = schemas.withLock { schemas in
            if schemas[key] == nil { schemas[key] = made }
            return schemas[key] ?? made
        }
        return unsafeDowncast(first, to: EventSchema<Self>.self)
    }
}

/// Turns the values of one Swift type into stored events, and stored events of any age back into values.
package final class EventSchema<Event: DomainEvent>: AnyEventSchema {
    private enum Form { case any, cases, single, selfNaming }

    package let names: EventNames
    /// Changes whenever some stored event could decode differently, short of a change within `upcast` or a split.
    package let fingerprint: String
    /// Whether some stored events are read as several. Only `decodeAll` gives those.
    package let hasSplits: Bool

    private let form: Form
    private let splits = Event.splits

    package var swiftType: Any.Type { Event.self }
    package var family: EventFamily? { names.family(of: RuntimeType(Event.self).fullName) }

    /// Whether a value of it may hold a personal one, as far as its Swift type shows.
    package var mayHoldPersonalValues: Bool {
        form == .any || ["EventStore.Personal<", "EventStore.JSON"].contains { fingerprint.firstRange(of: $0) != nil }
    }

    fileprivate init() {
        let selfNamed = Event.eventTypes.isEmpty ? nil : Event.eventTypes
        let isEnum = RuntimeType(Event.self).isEnum
        let form: Form = Event.self == AnyEvent.self ? .any : selfNamed != nil ? .selfNaming : isEnum ? .cases : .single
        let keys = isEnum ? Self.caseNames() : nil
        let current = form == .cases ? keys : form == .single ? [Event.eventType] : selfNamed
        self.form = form
        hasSplits = !splits.isEmpty
        names = EventNames(
            current: current,
            isCurrent: { name in
                form == .cases ? CaseDecoder.enumeration(Event.self, hasCase: name) : current?.contains(name) ?? true
            },
            namespace: Event.eventNamespace, formerNames: Event.formerNames, splitNames: splits.map(\.type),
            // Before it named its types, such an enum was stored under its key, as type `kind`.
            lookalikes: form == .selfNaming ? keys ?? [] : [])
        let versions = [Event.schemaVersion] + (current ?? []).map(Event.schemaVersion(of:)) + splits.map(\.lastVersion)
        fingerprint = ([RuntimeType(Event.self).shape, names.description] + versions.map { String($0) }).joined(
            separator: " ")
    }

    /// The names that an enum's cases are stored under: its raw values, or else its coding keys.
    private static func caseNames() -> [String]? {
        func names<Key: CodingKey>(of keys: Key.Type) -> [String]? {
            RuntimeType.allCases(of: keys)?.map(\.stringValue)
        }
        if let keys = KeyProbe.keys(of: Event.self) { return names(of: keys) }
        return RuntimeType.allCases(of: Event.self)?.compactMap { try? JSON(encoding: $0).string }
    }

    // MARK: Writing

    package func encode(_ event: Event) throws -> EncodedEvent {
        var name = ""
        let data = try JSON { output in
            if form == .cases {
                name = try ByteEncoder.encode(case: event, to: &output)
            } else {
                name = try form == .selfNaming ? ownName(of: event) : Event.eventType
                try ByteEncoder.encode(event, to: &output)
            }
        }
        let type = names.storedType(of: name)
        let version = Event.schemaVersion(of: name)
        if let read = names.candidate(forStored: type), read.name != name {
            throw refusal(of: name, "`formerNames` would read it as \(read.name.debugDescription). Give it a new name.")
        }
        guard split(named: name, version: version) == nil else {
            throw refusal(of: name, "`splits` would take it for an old one. Raise its schema version past the split's.")
        }
        return (type, data, version)
    }

    private func ownName(of event: Event) throws -> String {
        let name = event.eventType
        guard names.current?.contains(name) == true else { throw refusal(of: name, "`eventTypes` does not list it.") }
        return name
    }

    @inline(never)
    private func refusal(of name: String, _ reason: String) -> EventStoreError {
        EventStoreError(.invalidInput, "\(Event.self) cannot be stored as \(name.debugDescription): \(reason)")
    }

    // MARK: Reading

    /// Decodes valid, compact data. Returns nil if the type is not one of `Event`'s.
    package func decode(type: Bytes, data: Bytes, schemaVersion: Int) throws -> Event? {
        if form == .any { return unsafeBitCast(AnyEvent(), to: Event.self) }
        guard let (name, isAlias) = names.candidate(forStored: String(decoding: type, as: UTF8.self)) else {
            return nil
        }
        guard !isAlias, !hasSplits, schemaVersion == Event.schemaVersion(of: name) else {
            return try onlyEvent(of: decodeAll(type: type, data: data, schemaVersion: schemaVersion))
        }
        return try decode(named: name, data: data)
    }

    /// The events that a stored one stands for: one, or a split's parts. None if the type is not one of `Event`'s.
    @inline(never)
    package func decodeAll(type: Bytes, data: Bytes, schemaVersion: Int) throws -> [Event] {
        if form == .any { return [unsafeBitCast(AnyEvent(), to: Event.self)] }
        guard let name = names.name(ofStored: type.text) else { return [] }
        let stored = JSON(validated: data)
        if let split = split(named: name, version: schemaVersion) { return try split.parts(stored, schemaVersion) }
        let data = try upcast(stored, of: name, from: schemaVersion)
        guard let event = try data.bytes.withUnsafeBytes({ try decode(named: name, data: $0) }) else {
            throw Self.failure("it is to be read as \(name.debugDescription), and there is no such type")
        }
        return [event]
    }

    package func modernized(_ stored: EncodedEvent) throws -> [EncodedEvent] { try decodeAll(stored).map(encode) }

    package func schemaVersion(of name: String) -> Int { Event.schemaVersion(of: name) }

    package func isOld(type: String, schemaVersion: Int, readAs name: String) -> Bool {
        schemaVersion != Event.schemaVersion(of: name) || type != names.storedType(of: name)
            || split(named: name, version: schemaVersion) != nil
    }

    package func upgraded(_ stored: EncodedEvent, readAs name: String) throws -> [EncodedEvent] {
        // Decoding is also what finds a former name that leads nowhere, or an upcast that does not fit.
        let values = try decodeAll(stored)
        guard split(named: name, version: stored.schemaVersion) == nil else { return try values.map(encode) }
        let data = try upcast(stored.data, of: name, from: stored.schemaVersion)
        return [(names.storedType(of: name), data, Event.schemaVersion(of: name))]
    }

    private func decodeAll(_ stored: EncodedEvent) throws -> [Event] {
        try stored.type.withBytes { type in
            try stored.data.bytes.withUnsafeBytes {
                try decodeAll(type: type, data: $0, schemaVersion: stored.schemaVersion)
            }
        }
    }

    private func upcast(_ data: JSON, of name: String, from schemaVersion: Int) throws -> JSON {
        let currentVersion = Event.schemaVersion(of: name)
        guard schemaVersion <= currentVersion else {
            throw Self.failure("its schema version is \(schemaVersion), and this program reads up to \(currentVersion)")
        }
        return try (schemaVersion..<currentVersion).reduce(data) { try Event.upcast($0, of: name, from: $1) }
    }

    private func decode(named name: String, data: Bytes) throws -> Event? {
        if form == .cases { return try CaseDecoder.decode(Event.self, case: name, values: data) }
        return names.current?.contains(name) == true ? try ByteDecoder.decode(Event.self, fromValidated: data) : nil
    }

    private func split(named name: String, version: Int) -> EventSplit<Event>? {
        guard hasSplits else { return nil }
        return splits.first { names.withoutPrefix($0.type) == name && version <= $0.lastVersion }
    }

    @inline(never)
    private func onlyEvent(of events: [Event]) throws -> Event? {
        guard events.count > 1 else { return events.first }
        throw Self.failure("it is split into \(events.count) events, which `decodeAll` gives")
    }

    private static func failure(_ reason: String) -> DecodingError {
        .dataCorrupted(.init(codingPath: [], debugDescription: reason))
    }
}
