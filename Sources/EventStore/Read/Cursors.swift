/// How far a named consumer has got.
package struct Cursor: Equatable, Sendable {
    package var position: Int
    /// What it reads. A position means nothing under other filters.
    package var filter: String
    /// Set if the saved cursor was damaged or names a commit that this log lacks, as after a restore from a backup.
    /// The position is then 0: repeating events is the one way to be sure of skipping none.
    package fileprivate(set) var wasRewound = false

    package init(position: Int, filter: String) {
        self.position = position
        self.filter = filter
    }
}

/// The files in which consumers keep their places.
struct Cursors {
    private struct Saved {
        let name: String
        let filter: String
        let point: HistoryPoint
    }

    private let folder: Folder

    init(in store: Folder) { folder = store.cursors }

    /// Nil if the consumer has none. A damaged cursor has lost its filter, and comes back with `filter`.
    ///
    /// - Parameter view: Is called after the file has been read, so that the cursor cannot be ahead of the view.
    func load(_ name: String, filter: String, checkedAgainst view: () throws -> LogView) throws -> Cursor? {
        guard let file = try open(name) else { return nil }
        let (saved, view) = (try parse(file, of: name), try view())
        if let saved, saved.name.utf8.elementsEqual(name.utf8), saved.point.position <= view.position,
            case let point = try view.log.historyPoint(at: saved.point.position),
            point == saved.point || point == .lost(at: point.position)
        {
            let first = try view.firstPosition
            if point.position + 1 < first {
                let reader = "The consumer \(name.debugDescription)"
                view.context.diagnostics.report(Diagnostic(missing: point.position + 1..<first, by: reader))
            } else if point != saved.point, point.position >= first {
                // Starting over would repeat the whole log after any repair, though a restore brings its own cursors.
                view.context.diagnostics.warnOnce(
                    "The cursor of \(name.debugDescription) names a commit that a repair has lost, and goes on after it. "
                        + "If the log has been restored and the cursor has not, the consumer may have missed events.")
            }
            return Cursor(position: max(point.position, first - 1), filter: saved.filter)
        }
        let cause = saved == nil ? "is damaged" : "names a commit that this log lacks"
        view.context.diagnostics.report(
            Diagnostic(.rewoundCursor, "The cursor of \(name.debugDescription) \(cause), so it starts over."))
        var rewound = Cursor(position: 0, filter: saved?.filter ?? filter)
        rewound.wasRewound = true
        return rewound
    }

    /// Returns once the cursor is durable. A position past the end of the log counts as the end.
    func save(_ cursor: Cursor, as name: String, in log: LogReader) throws {
        let point = try log.historyPoint(at: min(cursor.position, log.position))
        let existing = try open(name)
        if existing == nil { try folder.createDurably() }
        // An earlier version of this library knows a filter only by the spelling that it saved, so that is kept.
        let spelling = try existing.flatMap { try parse($0, of: name)?.filter }
        let record = FileKind.cursor.record { output in
            output.append(counted: name)
            output.append(
                counted: spelling.flatMap { Cursor.filter($0, matches: cursor.filter) ? $0 : nil } ?? cursor.filter)
            point.write(to: &output)
        }
        let draft = try folder.draft(Self.fileName(of: name))
        try draft.append(record.bytes)
        try draft.publishDurably()
    }

    /// The cursors that do not parse or that bear another's name, as paths within the store.
    func damagedFiles() throws -> [String] {
        try folder.list().filter { fileName in
            guard fileName.hasSuffix(".cursor"),
                let file = try unlessMissing({ try folder.open(fileName, for: .reading) })
            else { return false }
            return try parse(file, named: fileName).flatMap { try? Self.fileName(of: $0.name) } != fileName
        }.map { "cursors/\($0)" }
    }

    /// The last position that each consumer can spare: its cursor's, or the one before its oldest parked event that the
    /// log still has.
    func positions(in view: LogView) throws -> [(name: String, position: Int)] {
        try all().map { name, position in
            let lot = ParkingLot(of: name, among: folder)
            let parked = try lot.positions().first { try lot.event(at: $0, in: view)?.record != nil }
            return (name, parked.map { min(position, $0 - 1) } ?? position)
        }
    }

    /// Returns false if there was none. A damaged cursor also goes by the name of its file, as `all` gives it.
    func remove(_ name: String) throws -> Bool {
        let (own, files) = (try Self.fileName(of: name), try folder.list())
        guard let file = [own, name].first(where: { $0.hasSuffix(".cursor") && files.contains($0) }) else {
            return false
        }
        try folder.removeDurably { $0 == file }
        return true
    }

    /// Each cursor as it was saved. A damaged one counts as 0, under the name of its file.
    func all() throws -> [(name: String, position: Int)] {
        try folder.list().filter { $0.hasSuffix(".cursor") }.compactMap { name in
            guard let file = try unlessMissing({ try folder.open(name, for: .reading) }) else { return nil }
            return try parse(file, named: name).map { ($0.name, $0.point.position) } ?? (name, 0)
        }
    }

    private func open(_ name: String) throws -> (any File)? {
        try unlessMissing { try folder.open(Self.fileName(of: name), for: .reading) }
    }

    private func parse(_ file: any File, of name: String) throws -> Saved? {
        try parse(file, named: Self.fileName(of: name))
    }

    private func parse(_ file: any File, named fileName: String) throws -> Saved? {
        try FileKind.cursor.parse(file, named: "cursors/\(fileName)") { reader in
            Saved(name: try reader.countedText(), filter: try reader.countedText(), point: try HistoryPoint(&reader))
        }
    }

    private static func fileName(of name: String) throws -> String {
        guard (1...Limits.nameBytes).contains(name.utf8.count) else {
            throw EventStoreError(.invalidInput, "A consumer's name has from 1 byte to 1 KiB.")
        }
        return Folder.fileName(for: name) + ".cursor"
    }
}
