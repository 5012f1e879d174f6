/// Merges a table's changes with its newest files, into one more file.
struct EntityFileWriter {
    /// A new file takes in those that are up to this many times its size. So each is over twice the size of the next.
    private static var mergeFactor: Int { 2 }
    /// Files of up to this many entries are always taken in, which leaves a small table in one.
    private static var fewEntries: Int { 1024 }

    private let source: EntityBase
    private let mergedCount: Int
    private let isEncrypted: Bool

    /// Nil if the base state has no table, or none that needs writing.
    init?(_ base: BaseState, readingFrom folder: Folder) {
        guard let source = EntityBase(base, in: folder), source.table.purges || !source.table.changes.isEmpty else {
            return nil
        }
        var size = source.table.changes.count
        var kept = source.table.files[...]
        while let file = kept.last,
            source.table.purges || file.entryCount <= max(Self.mergeFactor * size, Self.fewEntries)
        {
            size += kept.removeLast().entryCount
        }
        self.source = source
        isEncrypted = folder.keyring.current != nil
        mergedCount = source.files.count - kept.count
    }

    private var keptFiles: [EntityFile] { source.table.files.dropLast(mergedCount) }

    /// The room that the table's files will take, found without writing.
    func byteCounts() throws -> (written: Int, kept: Int) {
        var written =
            (isEncrypted ? SegmentHeader.encryptedSize : SegmentHeader.size) + Seal.frameSize(isEncrypted: isEncrypted)
        _ = try writeFrames { frame in
            defer { written += frame.header.frameSize + (isEncrypted ? FrameKey.leastOverhead : 0) }
            return written
        }
        return (written, keptFiles.reduce(0) { $0 + $1.byteCount })
    }

    /// The pages that the new file would have.
    func pages() throws -> [Frame] {
        var pages: [Frame] = []
        _ = try writeFrames { frame in
            if frame.header.kind == .entityPage { pages.append(frame) }
            return 0
        }
        return pages
    }

    /// Returns the base state as it is to be stored, and the file that it names and that has yet to be published.
    func draft(in folder: Folder, of store: LogID) throws -> (base: BaseState, file: SegmentDraft?) {
        let id = folder.files.random()
        let header = SegmentHeader(store: store, id: id, features: FrameHeader.Kind.entityPage.features)
        let draft = try SegmentDraft(header, named: EntityFile(id: id).name, in: folder)
        let (entryCount, pageCount, directoryOffset) = try writeFrames { frame in
            let offset = draft.end.offset
            try draft.append(frame)
            return offset
        }
        var base = source.base
        base.entities?.changes = [:]
        base.entities?.purges = false
        base.entities?.files = keptFiles
        guard entryCount > 0 else { return (base, nil) }
        try draft.seal(nextID: 0)
        base.entities?.files.append(
            EntityFile(
                id: id, entryCount: entryCount, pageCount: pageCount, directoryOffset: directoryOffset,
                byteCount: draft.end.offset))
        return (base, draft)
    }

    /// - Parameter emit: Takes the next frame, and returns its offset.
    private func writeFrames(to emit: (Frame) throws -> Int) throws -> (entries: Int, pages: Int, directoryOffset: Int)
    {
        var pages: [(offset: Int, firstID: [UInt8])] = []
        var page = ByteBuffer()
        var firstID: [UInt8] = []
        var count = 0
        func flush() throws {
            pages.append((try emit(EntityPage.frame(numbered: pages.count, holding: page.bytes)), firstID))
            page.truncate()
        }
        let hidesNothing = keptFiles.isEmpty && source.table.lost.isEmpty
        try source.forEachEntry(inNewest: mergedCount) { entry in
            if hidesNothing, case .dropped = entry.content { return }
            if page.count == 0 { firstID = entry.id }
            EntityPage.write(entry, to: &page)
            count += 1
            if page.count >= EntityPage.targetBytes { try flush() }
        }
        if page.count > 0 { try flush() }
        return (count, pages.count, try emit(EntityDirectory.frame(of: pages)))
    }
}

extension EntityBase {
    /// What is wrong with its first file that is not as it was written. It reads every byte.
    func damage() throws -> Damage? {
        do {
            for file in files { try file.checked() }
            return nil
        } catch let error as EventStoreError where error.kind == .damaged {
            return error.damage
        }
    }

    /// This base state if its files are intact. Otherwise one with a new file, of the states that are sure to be the latest.
    func salvaged(in folder: Folder, of store: LogID) throws -> BaseState {
        guard try damage() != nil else { return base }
        var table = table
        for file in exchange(&table.files, with: []) {
            let (entries, gaps) = try file.intactEntries(in: folder)
            // A lost page may have held a later state than an older file does.
            if !gaps.isEmpty { table.changes = table.changes.filter { id, _ in !gaps.contains { $0.contains(id) } } }
            for entry in entries { table.changes[entry.id] = entry.content }
            table.lost += gaps
        }
        var salvaged = base
        salvaged.entities = table
        guard let written = try EntityFileWriter(salvaged, readingFrom: folder)?.draft(in: folder, of: store) else {
            return salvaged
        }
        try written.file?.publish()
        return written.base
    }
}

extension EntityFile {
    fileprivate func intactEntries(in folder: Folder) throws -> (entries: [EntityEntry], gaps: [EntityTable.Gap]) {
        var entries: [EntityEntry] = []
        var gaps: [EntityTable.Gap] = []
        var nextPage = 0
        if let file = try unlessMissing({ try folder.open(name, for: .reading) }),
            try SegmentStart(file, named: name)?.header.id ?? id == id
        {
            var window = try FrameWindow(salvaging: file, with: folder.keyring)
            var offset = 0
            while let (header, start) = try window.nextHeader(in: offset..<max(offset, window.limit)) {
                offset = start + FrameHeader.size
                guard let page = EntityPage(try window.frame(header, at: start, withPayload: true)),
                    page.number >= nextPage, let found = try? page.entries()
                else { continue }
                if page.number > nextPage { gaps.append(.init(after: entries.last?.id, before: found.first?.id)) }
                entries += found
                nextPage = page.number + 1
            }
        }
        if nextPage < pageCount { gaps.append(.init(after: entries.last?.id, before: nil)) }
        return (entries, gaps)
    }
}
