/// What a backup of a cache or a replica needs beside the segments: the outbox, and the number of the message that is awaited.
///
/// They are opened before the log's end is found. They belong with it if none of the small ones has been replaced by then.
struct FilesBesideLog {
    /// Each with the count of its bytes that are durable.
    private(set) var files: [(name: String, file: any File, count: Int)] = []

    private let folder: Folder
    /// Nil for one that is missing.
    private var small: [(name: String, file: (any File)?)] = []

    /// Checks every frame of the outbox.
    init(of outbox: OutboxFiles, isUnderLock: Bool) throws {
        folder = outbox.folder
        try add(small: AwaitedMessage.fileName)
        try add(small: OutboxRecord.fileName)
        guard small.last?.file != nil else { return }
        try outbox.reading { state in
            try add(small: OutboxRecord.prefix(state.record.log) + OutboxFiles.storedName)
            if let rulings = try outbox.fileOfRulings(in: state.record) {
                try add(rulings, as: rulings.name, through: 0)
            }
            guard let waiting = try state.log?.tail(isUnderLock: isUnderLock).log else { return }
            var next = 1
            while next <= waiting.active.segment.first, case let span = try waiting.span(holding: next) {
                let limit = span.segment === waiting.active.segment ? span.limit : nil
                try add(
                    span.segment, as: OutboxRecord.prefix(state.record.log) + span.segment.name, upTo: limit,
                    through: span.last)
                next = max(span.last, next) + 1
            }
        }
    }

    var areUnchanged: Bool {
        get throws {
            try small.allSatisfy { name, file in try file?.status().isLinked ?? (folder.size(of: name) == 0) }
        }
    }

    private mutating func add(small name: String) throws {
        let file = try unlessMissing { try folder.open(name, for: .reading) }
        small.append((name, file))
        if let file { files.append((name, file, try file.status().size)) }
    }

    private mutating func add(_ segment: Segment, as name: String, upTo limit: Int? = nil, through last: Int) throws {
        try segment.forEachFrame(upTo: limit, through: last) { _ in }
        files.append((name, segment.file, try limit ?? segment.file.status().size))
    }
}
