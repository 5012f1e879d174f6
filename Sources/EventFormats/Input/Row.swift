import EventStore

/// One input object, sorted into its envelope and the rest. It borrows the reader's bytes until the next row.
struct Row {
    /// No event has room for so many, so a row that reaches this is refused, and its later keys need no memory.
    static var mostKeys: Int { Limits.eventBytes / 4 }

    typealias Member = (key: JSONSlice, value: JSONSlice)

    var type, stream, id, time, tags, metadata, data: JSONSlice?
    /// The members that are not envelope keys, in order.
    var others: [Member] = []
    /// The whole object.
    private(set) var bytes = Bytes(start: nil, count: 0)

    @inline(__always)
    subscript(key: EnvelopeKey) -> JSONSlice? {
        get {
            switch key {
            case .type: type
            case .stream: stream
            case .id: id
            case .time: time
            case .tags: tags
            case .metadata: metadata
            case .data: data
            }
        }
        set {
            switch key {
            case .type: type = newValue
            case .stream: stream = newValue
            case .id: id = newValue
            case .time: time = newValue
            case .tags: tags = newValue
            case .metadata: metadata = newValue
            case .data: data = newValue
            }
        }
    }

    /// Forgets every member.
    @inline(__always)
    mutating func clear() {
        type = nil
        stream = nil
        id = nil
        time = nil
        tags = nil
        metadata = nil
        data = nil
        if !others.isEmpty { others.removeAll(keepingCapacity: true) }
    }

    /// Checks and sorts the object at the start of `text`, in one pass.
    ///
    /// - Parameter ordinary: The bits of the envelope keys to leave among the others.
    @inline(__always)
    mutating func scan(_ text: Bytes, ordinary: UInt8) throws(JSONError) {
        clear()
        var taken = ordinary
        var scanner = JSONScanner(text)
        var hasMore = try scanner.beginObject()
        while hasMore {
            let name = try scanner.scanKey()
            if let key = name.withText(EnvelopeKey.init(exactly:)), taken & key.bit == 0 {
                taken |= key.bit
                self[key] = try scanner.scanValue()
            } else {
                // It will lie one level deeper, inside the data or the metadata.
                let value = try scanner.scanValue(depthLimit: JSONScanner.nestingLimit - 1)
                if others.count < Self.mostKeys { others.append((name, value)) }
            }
            hasMore = try scanner.nextMember()
        }
        bytes = Bytes(rebasing: text[..<scanner.offset])
    }

    /// The object as one value. This scans it again, so only uncommon rows ask.
    func whole() throws -> JSONSlice { try JSONScanner.validate(bytes, depthLimit: JSONScanner.nestingLimit + 1) }

    func other(_ name: StaticString) -> JSONSlice? { others.first { $0.key.hasText(name) }?.value }

    /// Moves members such as `Type` or `TIME` into the envelope, where it has no exact match.
    ///
    /// - Parameter evenInCapitals: False for another program's records, where `DATA` and `TAGS` are fields like any other.
    mutating func adoptKeysInOtherCases(_ keys: KeyMap, evenInCapitals: Bool) throws {
        var index = 0
        while index < others.count {
            let (name, value) = others[index]
            if let key = name.withText(EnvelopeKey.init(exactly:)), !keys.isOrdinary(key) {
                throw EventStoreError.invalid("the key '\(key)' appears twice")
            }
            if let key = name.withText(EnvelopeKey.init(anyCase:)), !keys.isOrdinary(key), self[key] == nil,
                evenInCapitals || ![.tags, .metadata, .data].contains(key) || name.string != key.rawValue.uppercased()
            {
                self[key] = value
                others.remove(at: index)
            } else {
                index += 1
            }
        }
    }
}

/// Rows in some form of file.
protocol RowReader {
    /// The line on which the last row began.
    var line: Int { get }

    /// Returns false at the end of the input.
    mutating func next(into row: inout Row) throws -> Bool

    /// Hands over what it has noticed since the last call.
    func moveFindings(to findings: inout Findings)

    /// Adds what only the end of the input shows.
    func finish(into findings: inout Findings) throws
}

extension RowReader {
    func moveFindings(to findings: inout Findings) {}
    func finish(into findings: inout Findings) {}
}
