/// Writes a file of tombstones. It is laid out as a sealed segment without positions.
final class TombstoneFileDraft {
    private let id: UInt64
    /// Whoever publishes it holds the lock, and has committed an intent. Finishing that removes the file if nothing names it.
    let draft: SegmentDraft
    private var pageCount = 0

    var file: TombstoneFile { TombstoneFile(id: id, pageCount: pageCount) }

    init(in folder: Folder, of store: LogID) throws {
        id = folder.files.random()
        let header = SegmentHeader(store: store, id: id, features: FrameHeader.Kind.tombstoneFile.features)
        draft = try SegmentDraft(header, named: TombstoneFile(id: id, pageCount: 0).name, in: folder)
    }

    /// Only the last page may be short.
    func append(_ page: Frame) throws {
        try draft.append(page)
        pageCount += 1
    }

    func seal() throws { try draft.seal(nextID: 0) }
}

extension TombstoneFile {
    /// Reads every byte of the file. Nil if it is as it was written.
    func damage(in folder: Folder) throws -> Damage? {
        do {
            try check(TombstonePages(of: self, in: folder).segment())
            return nil
        } catch let error as EventStoreError where error.kind == .damaged {
            return error.damage
        }
    }

    /// Throws unless the open file is as it was written.
    func check(_ opened: Segment) throws {
        var pages = 0
        try opened.forEachFrame(through: 0) { frame in
            guard frame.header.kind == .tombstones,
                frame.header.protection == .outline || Tombstone.all(in: frame) != nil
            else { throw Malformed() }
            pages += 1
        }
        if pages != pageCount { throw EventStoreError(Damage(file: name, from: 1, through: 0, "is cut short")) }
    }

    /// This file if it is intact, and otherwise a new one with those of its pages that are.
    func salvaged(in folder: Folder, of store: LogID) throws -> TombstoneFile {
        guard try damage(in: folder) != nil else { return self }
        let draft = try TombstoneFileDraft(in: folder, of: store)
        if let file = try unlessMissing({ try folder.open(name, for: .reading) }) {
            let header = try SegmentStart(file, named: name)?.header
            var window = try FrameWindow(salvaging: file, with: folder.keyring)
            let isEncrypted = try window.nextHeader(in: 0..<window.limit)?.header.protection == .encrypted
            for page in 0..<pageCount where header?.id ?? id == id {
                let frame = try window.frame(at: TombstonePages.offset(ofPage: page, isEncrypted: isEncrypted))
                if let frame, frame.header.kind == .tombstones, Tombstone.all(in: frame) != nil {
                    try draft.append(frame)
                }
            }
        }
        try draft.seal()
        try draft.draft.publish()
        var salvaged = draft.file
        salvaged.isWhole = isWhole && salvaged.pageCount == pageCount
        return salvaged
    }
}
