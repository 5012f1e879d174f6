import EventStore

/// Makes an event of each row. A common row costs no allocation: its bytes go straight into the batch.
struct RowMapper: ~Copyable {
    var findings = Findings()
    private(set) var rowCount = 0
    /// Whether every value is a string, as cells are.
    private var readsTable = false

    private let options: LoadOptions
    private let keys: KeyMap
    private let parser: TimeParser
    private let defaults: Defaults
    private let hasVersions: Bool
    /// Whether a row without a time is an error, since its time was to come from a path.
    private let mapsTime: Bool
    private let mapsType: Bool
    private var copies = CopiedCascades()
    private var cloudEventCheck = CloudEvent.Check()
    private var paths: MappedPaths
    private var tags: TagReader
    private var times: TimeColumn
    private var file = ""
    private var rowsBeforeFile = 0
    /// A warning about the file's first row, which holds if that is its only one.
    private var loneWrapper: InputProblem?

    // Each part that cannot be used in place has its own buffer, so that filling one moves no other.
    private var typeText = ByteBuffer()
    private var streamText = ByteBuffer()
    private var idText = ByteBuffer()
    private var metadataText = ByteBuffer()
    private var dataText = ByteBuffer()

    init(_ rules: RowRules) {
        options = rules.options
        keys = rules.keys
        parser = rules.times
        times = TimeColumn(parser)
        defaults = Defaults(options)
        hasVersions = !options.schemaVersions.isEmpty || !options.raisedVersions.isEmpty
        mapsTime = options.map[.time]?.isEmpty == false
        mapsType = options.map[.type]?.isEmpty == false
        paths = MappedPaths(keys)
        tags = TagReader(fallback: options.tags, added: options.addedTags)
    }

    /// Whether the batch must not end here.
    var isInsideCascade: Bool { copies.isOpen }

    /// The keys for which no row so far has had any of their paths.
    var unmatchedPaths: [(problem: InputProblem, isSlip: Bool)] { paths.unmatched() }

    mutating func begin(file: String, isTable: Bool) {
        self.file = file
        readsTable = isTable
        rowsBeforeFile = rowCount
        loneWrapper = nil
        times = TimeColumn(parser)
    }

    mutating func endFile() {
        if rowCount == rowsBeforeFile + 1, let loneWrapper { findings.warnings.append(loneWrapper) }
    }

    /// Adds the row's event. Returns true if it is a request that servers must answer.
    mutating func add(_ row: inout Row, line: Int, to batch: InputBatch) throws -> Bool {
        rowCount += 1
        if !row.others.isEmpty || options.format == .cloudEvents {
            if isCloudEvent(row) {
                try row.rearrangeAsCloudEvent(keys, check: &cloudEventCheck)
            } else if !readsTable && CopiedCascades.isOwnOutput(row) {
                try copies.add(row, line: line, to: batch)
                return false
            } else {
                try row.adoptKeysInOtherCases(keys, evenInCapitals: readsTable || !mapsType)
            }
        }
        try copies.requireClosed()
        try paths.apply(to: &row, isCell: readsTable)
        if rowCount == rowsBeforeFile + 1 { try noticeWrapper(row, line: line) }
        batch.inputCount += 1
        return try append(row, line: line, to: batch)
    }

    mutating func finish() throws {
        try copies.requireClosed()
        findings.warnings += paths.suspectFallbacks
    }

    /// With a type for every row, an object that only wraps the real rows would pass for one event.
    private mutating func noticeWrapper(_ row: Row, line: Int) throws {
        guard row.type == nil, options.rows == nil, !file.isEmpty, row.bytes.pathOfNestedRows() != nil else { return }
        let warning = InputProblem(
            "a whole object was read as one event\(row.bytes.nestedRowsAdvice)", at: InputPlace(file: file, line: line))
        let hasOneKey = try row.whole().members.count { _ in true } == 1
        if hasOneKey { findings.warnings.append(warning) } else { loneWrapper = warning }
    }

    private func isCloudEvent(_ row: Row) -> Bool {
        options.format.map { $0 == .cloudEvents } ?? (!readsTable && row.other("specversion") != nil)
    }

    @inline(__always)
    private mutating func append(_ row: Row, line: Int, to batch: InputBatch) throws -> Bool {
        guard let type = try row.type?.name(.type, isCell: readsTable, in: &typeText) ?? defaults.type else {
            throw try lacksType(row)
        }
        var stream = try row.stream?.name(.stream, isCell: readsTable, in: &streamText) ?? defaults.stream
        var isRequest = false
        if defaults.allowsRequests(in: stream), let requests = options.requests, requests.includes(type) {
            stream = defaults.requestStream
            isRequest = true
        }
        if stream == nil { findings.defaultStreams += 1 }
        let metadata = try metadata(of: row)
        let data = data(of: row)
        if isRequest { try options.requests?.check(type, data) }
        let id = try id(of: row)
        let time = try time(of: row)
        try batch.events.append(
            type: type, stream: stream ?? Defaults.lastResortStream, id: id, time: time,
            tags: try tags.read(row.tags, isCell: readsTable), metadata: metadata, data: data,
            schemaVersion: hasVersions ? try schemaVersion(of: type.text) : 1)
        batch.noteRow(id: id, time: time, line: line)
        return isRequest
    }

    /// Rows in today's shape would be upcast once more if they were stored as the first version.
    @inline(never)
    private func schemaVersion(of type: String) throws -> UInt32 {
        if let given = options.schemaVersions[type] { return UInt32(given) }
        guard let current = options.raisedVersions[type] else { return 1 }
        throw InputProblem(
            "the app writes the type '\(type)' in schema version \(current); say which version its rows have in LoadOptions.schemaVersions"
        )
    }

    @inline(__always)
    private mutating func id(of row: Row) throws -> Bytes? {
        if let own = try row.id?.name(.id, isCell: readsTable, in: &idText) { return own }
        guard let prefix = defaults.idPrefix else { return nil }
        idText.truncate()
        idText.append(prefix)
        idText.append(decimal: rowCount)
        return idText.bytes
    }

    @inline(__always)
    private mutating func time(of row: Row) throws -> Timestamp? {
        if let value = row.time, !value.isAbsent { return try times.read(value) }
        guard options.time != nil || !mapsTime && !(readsTable && row.time != nil) else {
            let hint = paths.unmatched(.time).first.map { " (\($0.problem.wording))" as Wording } ?? ""
            throw InputProblem("the row has no time\(hint); give such rows one with \(.time), such as now")
        }
        findings.defaultTimes += 1
        return options.time
    }

    @inline(__always)
    private mutating func data(of row: Row) -> Bytes {
        if let data = row.data, !data.needsCompacting { return data.bytes }
        dataText.truncate()
        if let data = row.data {
            data.writeCompact(to: &dataText)
        } else {
            var object = ObjectWriter(to: &dataText)
            for member in row.others { object.add(member, to: &dataText) }
            object.end(to: &dataText)
        }
        return dataText.bytes
    }

    @inline(__always)
    private mutating func metadata(of row: Row) throws -> Bytes? {
        let takesOthers = row.data != nil && !row.others.isEmpty
        let own = row.metadata?.isAbsent == false ? row.metadata : nil
        guard own != nil || takesOthers else { return nil }
        try Self.merge(own, isCell: readsTable, with: takesOthers ? row.others : [], into: &metadataText)
        return metadataText.bytes
    }

    private static func merge(_ own: JSONSlice?, isCell: Bool, with others: [Row.Member], into text: inout ByteBuffer)
        throws
    {
        if isCell, let own, own.kind == .string {
            return try own.withText { cell in
                try merge((try? JSONScanner.validate(cell)) ?? own, isCell: false, with: others, into: &text)
            }
        }
        if let own, own.kind != .object { throw own.misfit(.metadata, "a JSON object") }
        text.truncate()
        var object = ObjectWriter(to: &text)
        if let own {
            for member in own.members { object.add(member, to: &text) }
        }
        // Searching the metadata for each of many keys would take quadratic time.
        let byName = others.count > 16 ? own?.membersByName : nil
        for member in others {
            if let own, let rival = member.key.withText({ name in byName.map { $0[Array(name)] } ?? own.member(name) })
            {
                if rival.isEquivalent(to: member.value) { continue }
                throw InputProblem(
                    """
                    \(member.key.contents.excerpt) is both a key of the event and of its metadata, with two values; \
                    \(.map(.metadata, path: "")) keeps both
                    """)
            }
            object.add(member, to: &text)
        }
        object.end(to: &text)
    }

    private func lacksType(_ row: Row) throws -> InputProblem {
        if let paths = options.map[.type], mapsType, readsTable {
            return InputProblem(
                """
                the row has no type, since it has nothing under \(paths.joined(separator: " or ")); remove it if it \
                holds totals or units, or give such rows a type with \(.type("NAME"))
                """)
        }
        let keys = try row.whole().members.prefix(8).compactMap(\.key.string)
        let known = keys.isEmpty ? "" : " (its keys: \(keys.joined(separator: ", ").shortened(to: 100)))"
        return InputProblem(
            """
            the event has no type\(known); give one with \(.type("NAME")), or take it from a key with \
            \(.map(.type, path: "KEY"))\(row.bytes.nestedRowsAdvice)
            """)
    }
}

/// The options' names as bytes that stay in place.
private struct Defaults: ~Copyable {
    static var lastResortStream: Bytes { Bytes(start: ("default" as StaticString).utf8Start, count: 7) }

    let type, stream, idPrefix, requestStream: Bytes?
    private let storage: ByteBuffer

    init(_ options: LoadOptions) {
        let names = [options.type, options.stream, options.idPrefix, options.requests?.stream]
        var storage = ByteBuffer()
        let ranges = names.map { name in
            name.map { name in
                storage.append(utf8: name)
                return storage.count - name.utf8.count..<storage.count
            }
        }
        let parts = ranges.map { range in range.map { storage[$0] } }
        type = parts[0]
        stream = parts[1]
        idPrefix = parts[2]
        requestStream = parts[3]
        self.storage = storage
    }

    @inline(__always)
    func allowsRequests(in stream: Bytes?) -> Bool {
        guard let requestStream else { return false }
        return stream.map { sameBytes($0, requestStream) } ?? true
    }
}

extension JSONSlice {
    fileprivate var membersByName: [[UInt8]: JSONSlice] {
        Dictionary(members.map { ($0.key.withText(Array.init), $0.value) }) { first, _ in first }
    }
}
