/// How far a named consumer has got.
package struct Cursor: Equatable, Sendable {
    package var position: Int
    /// What it reads: a query's fingerprint, and whatever else its reader filters by. A position means nothing under
    /// other filters.
    package var filter: String
    /// Set if the saved cursor was damaged or names a commit that this log lacks, as after a restore from a backup.
    /// The position is then 0: repeating events is the one way to be sure of skipping none.
    package fileprivate(set) var wasRewound = false

    package init(position: Int, filter: String) {
        self.position = position
        self.filter = filter
    }

    package func hasFilter(_ other: String) -> Bool { filter.utf8.elementsEqual(other.utf8) }
}

/// The files in which consumers keep their places.
struct Cursors {
    struct Saved {
        let name: String
        let filter: String
        let point: HistoryPoint

        /// A consumer is not told of removals, so its checkpoint has the reader's own epoch.
        func standing(in log: LogReader, on shelf: any Shelf) throws -> Standing {
            // Its reader may run on a machine that has caught up further.
            if shelf.isShared, point.position > log.active.end.position { return .goesOn }
            return try log.standing(of: log.checkpoint(at: point))
        }

        /// The position to go on from.
        func position(given standing: Standing) -> Int {
            switch standing {
            // Starting over would repeat the whole log after any repair, though a restore brings its own cursors.
            case .goesOn, .removed, .unknown: point.position
            case .prunedPast(let cut): cut
            case .anotherHistory: 0
            }
        }
    }

    static var suffix: String { ".cursor" }
    /// Of the empty file that a consumer's reader locks.
    static var claimSuffix: String { ".reader" }

    private let shelf: any Shelf

    init(on shelf: any Shelf) { self.shelf = shelf }

    /// Nil if the consumer has none. A damaged cursor has lost its filter, and comes back with `filter`.
    func load(_ name: String, filter: String, in view: LogView) throws -> Cursor? {
        let fileName = try self.fileName(of: name)
        guard let file = try shelf.contents(of: fileName) else { return nil }
        let saved = try parse(file, named: fileName)
        let standing = try saved?.standing(in: view.log, on: shelf) ?? .anotherHistory
        var cursor = Cursor(position: saved?.position(given: standing) ?? 0, filter: saved?.filter ?? filter)

        let diagnostics = view.context.diagnostics
        let subject = "The cursor of \(name.debugDescription)"
        switch standing {
        case .goesOn, .removed:
            break
        case .prunedPast(let cut):
            let missed = (saved?.point.position ?? 0) + 1..<cut + 1
            diagnostics.report(Diagnostic(missing: missed, by: "The consumer \(name.debugDescription)"))
        case .unknown:
            diagnostics.warnOnce(
                "\(subject) names a commit that a repair has lost, and goes on after it. If the log has been restored "
                    + "and the cursor has not, the consumer may have missed events.")
        case .anotherHistory:
            let cause = saved == nil ? "is damaged" : "names a commit that this log lacks"
            diagnostics.report(Diagnostic(.rewoundCursor, "\(subject) \(cause), so it starts over."))
            cursor.wasRewound = true
        }
        return cursor
    }

    /// Returns once the cursor is durable. A position past the end of the log counts as the end.
    func save(_ cursor: Cursor, as name: String, in log: LogReader) throws {
        let fileName = try self.fileName(of: name)
        let point = try log.historyPoint(at: min(cursor.position, log.position))
        let record = FileKind.cursor.record { output in
            output.append(counted: name)
            output.append(counted: cursor.filter)
            point.write(to: &output)
        }
        try shelf.replace(fileName, with: record.bytes)
    }

    /// Returns false if there was none.
    func remove(_ name: String) throws -> Bool {
        let fileName = try self.fileName(of: name)
        guard try shelf.list().contains(fileName) else { return false }
        try shelf.remove([fileName])
        return true
    }

    /// Nil if the file is damaged, or bears another consumer's name.
    func parse(_ file: [UInt8], named fileName: String) throws -> Saved? {
        try FileKind.cursor.parse(file, onShelfAs: fileName) { reader in
            let name = try reader.countedText()
            let filter = try reader.countedText()
            guard try shelf.fileName(for: name) + Self.suffix == fileName else { throw Malformed() }
            return Saved(
                name: name, filter: Query(releasedCursorFilter: filter)?.fingerprint ?? filter,
                point: try HistoryPoint(&reader))
        }
    }

    func fileName(of name: String) throws -> String {
        guard (1...Limits.nameBytes).contains(name.utf8.count) else {
            throw EventStoreError(.invalidInput, "A consumer's name has from 1 byte to 1 KiB.")
        }
        return try shelf.fileName(for: name) + Self.suffix
    }
}
