/// An event that a consumer's handler kept failing on, and that the consumer has gone past.
public struct ParkedEvent: Sendable {
    /// Its place in the log.
    public let position: Int
    /// The event as it is now. Nil if the log no longer holds it.
    public let record: RecordedEvent?
    /// How many attempts have failed.
    public let failures: Int
    /// When the last one failed.
    public let time: Timestamp
    /// The last error's type, and its case if it is an enum. Its text is not kept, since an erase would not reach that.
    public let error: String
}

/// The parked events of one consumer: a file for each, beside its cursor. So parking and retrying need no lock.
struct ParkingLot {
    private static let suffix = ".parked"

    private let shelf: any Shelf
    private let prefix: String

    init(of consumer: String, on shelf: any Shelf) throws {
        self.shelf = shelf
        prefix = try shelf.fileName(for: consumer) + "."
    }

    static func isParked(_ fileName: String) -> Bool { fileName.hasSuffix(suffix) }

    /// Ascending. Some may be of another history.
    ///
    /// - Parameter files: The parked events' files, for a caller that has listed the shelf already.
    func positions(among files: [String]? = nil) throws -> [Int] {
        try (files ?? shelf.list()).filter { $0.hasPrefix(prefix) && Self.isParked($0) }
            .compactMap { Int($0.dropFirst(prefix.count).dropLast(Self.suffix.count)) }.sorted()
    }

    /// Nil if it is not parked, or was in another history of the log.
    func event(at position: Int, in view: LogView) throws -> ParkedEvent? {
        let name = fileName(position)
        guard position <= view.position, let file = try shelf.contents(of: name) else {
            return nil
        }
        let saved = try FileKind.parkedEvent.parse(file, onShelfAs: name) { reader in
            (
                point: try HistoryPoint(&reader), failures: try reader.u32(),
                time: Timestamp(microseconds: try reader.read()), error: try reader.countedText()
            )
        }
        var scan = view.scan(.all.after(position - 1).through(position))
        let record = try scan.next()?.first
        if let saved, record != nil, try !view.log.standing(of: view.log.checkpoint(at: saved.point)).goesOn {
            return nil
        }
        // The name alone says that the event is parked, so damage to the file loses only the details.
        return ParkedEvent(
            position: position, record: record, failures: saved?.failures ?? 0,
            time: saved?.time ?? Timestamp(microseconds: 0), error: saved?.error ?? "unknown")
    }

    func events(in view: LogView, among files: [String]? = nil) throws -> [ParkedEvent] {
        try positions(among: files).compactMap { try event(at: $0, in: view) }
    }

    /// Returns once it is durable, so that the cursor can then move past the event.
    func park(_ position: Int, of view: LogView, failures: Int, at time: Timestamp, error: any Error) throws {
        let record = try FileKind.parkedEvent.record { output in
            try view.log.historyPoint(at: position).write(to: &output)
            output.append(u32: min(failures, Int(UInt32.max)))
            output.append(littleEndian: time.microseconds)
            output.append(counted: Self.name(of: error))
        }
        try shelf.replace(fileName(position), with: record.bytes)
    }

    func remove(_ positions: [Int]) throws { try shelf.remove(positions.map(fileName)) }

    func fileName(_ position: Int) -> String { "\(prefix)\(position)\(Self.suffix)" }

    /// Takes only what the program's source spells, and so nothing of any event.
    private static func name(of error: any Error) -> String {
        if let error = error as? EventStoreError { return "EventStoreError.\(error.kind)" }
        let mirror = Mirror(reflecting: error)
        guard mirror.displayStyle == .enum else { return "\(type(of: error))" }
        return "\(type(of: error)).\(mirror.children.isEmpty ? "\(error)" : mirror.children.first?.label ?? "")"
    }
}
