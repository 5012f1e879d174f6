import EventStore

/// Keeps inputs in a file while an app's code runs on them, so that one which ends the process is not lost with it.
///
/// Nothing is synced, since the page cache outlives a process. The file lies in `set-aside`, which every erase
/// empties. Its writer holds `flock` on it while an input runs, and only then. So a file that says that one is running, and is
/// not locked, is that of a process that has ended. Any other may be taken over, and its last writer then finds another.
///
/// The file is a `RecordRow`: a ``Heading``, and then the inputs. Its ending
/// says whether the last input is still being run. Use it from one thread at a time.
package final class PendingInputs {
    /// Where in the log the inputs belong.
    package struct Heading: Sendable {
        /// The stream of the bus or loop.
        package var stream: String
        /// The end of the log when the bus or loop began.
        package var since: Int
        /// The end of the log before the first of the inputs.
        package var after: Int

        package init(stream: String, since: Int, after: Int) {
            self.stream = stream
            self.since = since
            self.after = after
        }
    }

    /// An event with the place that it would have had. Its position is 0 if it had not been given one.
    package struct Entry: Sendable {
        package var event: NewEvent
        package var position = 0
        package var version = 0
        package var recorded: Timestamp
        /// For an event that a server sent: its input's id, and its place in the cascade.
        package var request: String?
        package var ordinal = 0

        package init(_ event: NewEvent, position: Int = 0, version: Int = 0, recorded: Timestamp) {
            self.event = event
            self.position = position
            self.version = version
            self.recorded = recorded
        }

        package init(_ record: RecordedEvent) {
            self.init(
                NewEvent(copying: record), position: record.position, version: record.version,
                recorded: record.recorded)
            request = record.request
            ordinal = record.ordinal
        }

        package var record: RecordedEvent {
            RecordedEvent(
                event, position: position, version: version, recorded: recorded, request: request, ordinal: ordinal)
        }
    }

    /// A program that crashes at every launch must not fill the disk, so beyond this the oldest crash makes room.
    package static var crashLimit: Int { 32 }

    /// A file that has grown past this is cut back when it is emptied.
    private static var restingBytes: Int { 1 << 20 }

    /// A file with the inputs of an idle loop is taken over only once there are this many files.
    private static var filesBeforeSharing: Int { 8 }

    private let folder: Folder
    private let suspension: Suspension
    private var claimed: (name: String, file: any File)?
    private var unwritten = ByteBuffer()
    private var scratch = ByteBuffer()

    /// The offset of the ending.
    private var end = 0
    /// Past this, the file holds only zeros.
    private var extent = 0
    /// Tells its headings from those of any other writer.
    private let token = UInt64.random(in: .min ... .max)
    /// How the file begins for as long as no other writer has used it.
    private var signature = PendingInputs.blank

    private static var blank: [UInt8] { [0, 0, 0, 0] }

    /// Touches no file until the first input.
    package init(in store: Store) {
        folder = store.setAsideFolder
        suspension = store.suspension
    }

    deinit {
        _ = suspension.unlessSuspended { if regain(), let claimed { try? folder.remove(claimed.name) } }
    }

    /// Locks the file again. False before the first write, and once an erase has removed it or another writer has taken it
    /// over. ``begin(_:)`` then finds another.
    package func regain() -> Bool {
        guard let file = claimed?.file else { return false }
        var start = ByteBuffer()
        if (try? file.tryLock() && file.status().isLinked) == true {
            try? file.read(signature.count, at: 0, into: &start)
        }
        if !start.bytes.elementsEqual(signature) { claimed = nil }
        return claimed != nil
    }

    /// Starts a new row of inputs, which replaces the old one at the next write.
    package func begin(_ heading: Heading) throws {
        if !regain() {
            let found = try Self.claimFile(in: folder)
            try folder.requireUnconverted()
            claimed = found
            extent = .max
        }
        if extent > Self.restingBytes {
            try claimed?.file.truncate(to: 0)
            extent = 0
        }
        end = 0
        unwritten.truncate()
        addRecord {
            heading.write(to: &$0)
            $0.append(littleEndian: token)
        }
        signature = Array(unwritten.bytes)
    }

    /// Adds an input that has been run and is not committed yet. It goes out with the next write.
    package func add(survived entry: Entry) { addRecord { entry.write(to: &$0) } }

    /// Writes the input that is about to be run. If the process ends before the next write, this one is to blame.
    package func write(running entry: Entry) throws {
        addRecord { entry.write(to: &$0) }
        try write(.running)
    }

    /// Writes that the last input has been run, and gives up the lock.
    package func writeSurvived() throws {
        defer { claimed?.file.unlock() }
        do {
            try write(.survived)
        } catch {
            // The file still blames that input, so it must not outlive this process.
            if let claimed, (try? claimed.file.status().isLinked) == true { try folder.remove(claimed.name) }
            throw error
        }
    }

    /// The same, for a writer that has no more use for any of its inputs.
    package func clear() throws {
        unwritten.truncate()
        end = 0
        signature = Self.blank
        try writeSurvived()
    }

    private func addRecord(_ fill: (inout ByteBuffer) -> Void) {
        scratch.truncate()
        FileKind.pendingInputs.writePreamble(to: &scratch)
        fill(&scratch)
        scratch.append(littleEndian: XXHash.checksum(scratch.bytes))
        RecordRow.append(scratch.bytes, under: folder.dataKey, to: &unwritten)
    }

    private func write(_ ending: RecordRow.Ending) throws {
        defer { unwritten.truncate() }
        unwritten.append(littleEndian: ending.rawValue)
        let newExtent = end + unwritten.count
        // A forgetting finds a value by its marker, so no part of an earlier input may stay behind.
        unwritten.append(zeros: max(extent - newExtent, 0))
        extent = max(extent, newExtent)
        try claimed?.file.write(unwritten.bytes, at: end)
        extent = newExtent
        end = newExtent - 4
    }

    /// Locks the first file that no live process has and that holds no crash.
    private static func claimFile(in folder: Folder) throws -> (name: String, file: any File) {
        try folder.create()
        var crashes: [Crash] = []
        var number = 0
        while true {
            number += 1
            let name = "\(RecordRow.filePrefix)\(number)"
            let file = try folder.open(name, for: .creating)
            // Reading comes first, since locking a crash's file, however briefly, would hide it from a listing.
            if let crash = try Crash(in: file, named: name, under: folder.dataKey) {
                crashes.append(crash)
                guard crashes.count == crashLimit, let oldest = crashes.min(by: { $0.time < $1.time }) else { continue }
                let file = try folder.open(oldest.fileName, for: .creating)
                if try file.tryLock() { return (oldest.fileName, file) }
            } else if try number > filesBeforeSharing || isBlank(file), try file.tryLock(),
                try Crash(in: file, named: name, under: folder.dataKey) == nil
            {
                return (name, file)
            }
        }
    }

    private static func isBlank(_ file: any File) throws -> Bool {
        var start = ByteBuffer()
        try file.read(blank.count, at: 0, into: &start)
        return start.bytes.allSatisfy { $0 == 0 }
    }
}

extension PendingInputs {
    /// What a process left behind that ended while it was running an input.
    package struct Crash: Sendable {
        package let heading: Heading
        /// The inputs that came before the fatal one and were not committed, in order.
        package let survived: [Entry]
        package let fatal: Entry
        /// Tells it from a later crash in the same file.
        package let checksum: UInt64
        fileprivate let fileName: String

        package var time: Timestamp { fatal.recorded }

        /// Nil unless the file holds whole records and ends in an input that is being run.
        fileprivate init?(in file: any File, named name: String, under key: FileKey?) throws {
            var contents = ByteBuffer()
            try file.read(file.status().size, at: 0, into: &contents)
            let row = RecordRow(contents.bytes, under: key)
            guard row.ending == .running else { return nil }
            let records = row.records
            func parse<Value>(_ record: [UInt8], _ read: (inout ByteReader) throws -> Value) throws -> Value? {
                try record.withUnsafeBytes { try FileKind.pendingInputs.parse($0, from: name, read) }
            }
            let entries = try records.dropFirst().compactMap { try parse($0) { try Entry(&$0) } }
            guard let fatal = entries.last, entries.count == records.count - 1,
                let heading = try parse(records[0], { try Heading(&$0) })
            else { return nil }
            self.heading = heading
            self.fatal = fatal
            survived = entries.dropLast()
            checksum = records.reduce(0) { seed, record in record.withUnsafeBytes { XXHash.hash($0, seed: seed) } }
            fileName = name
        }
    }

    /// The crashes that have been neither dismissed nor erased, oldest first.
    package static func crashes(in store: Store) throws -> [Crash] {
        let folder = store.setAsideFolder
        let names = try folder.list().filter { $0.hasPrefix(RecordRow.filePrefix) }
        let suspects = try names.filter { name in
            try unlessMissing {
                try Crash(in: folder.open(name, for: .reading), named: name, under: folder.dataKey) != nil
            } ?? false
        }
        guard !suspects.isEmpty else { return [] }
        return try inTurn(in: store) { try suspects.compactMap { try crash(named: $0, in: folder) } }
            .sorted { $0.time < $1.time }
    }

    /// Removes a crash's file. It does nothing if that has been done already.
    package static func dismiss(_ dismissed: Crash, in store: Store) throws {
        let folder = store.setAsideFolder
        try inTurn(in: store) {
            guard try crash(named: dismissed.fileName, in: folder)?.checksum == dismissed.checksum else { return }
            try folder.removeDurably { $0 == dismissed.fileName }
        }
    }

    /// Locks the folder, since two listings at once would each take the other's lock on a file for a sign of life.
    /// The store's own lock would do, but a server that hangs holds that one.
    private static func inTurn<Result>(in store: Store, _ body: () throws -> Result) throws -> Result {
        try store.suspension.holding { try store.setAsideFolder.locked(body) }
    }

    private static func crash(named name: String, in folder: Folder) throws -> Crash? {
        guard let file = try unlessMissing({ try folder.open(name, for: .reading) }), try file.tryLock() else {
            return nil
        }
        return try Crash(in: file, named: name, under: folder.dataKey)
    }
}
