/// A whole segment, written under a temporary name and then put in place atomically.
final class SegmentDraft {
    private let draft: DraftFile
    private let headerChecksum: UInt32
    private let key: FrameKey?
    private var output: ByteBuffer
    private(set) var end: LogEnd

    /// It is encrypted under the newest keys of the folder's keyring, whatever the segment was that it replaces.
    ///
    /// - Parameter name: For a file that is laid out as a segment and is none.
    convenience init(_ header: SegmentHeader, named name: String? = nil, in folder: Folder) throws {
        let keys = folder.keyring.current
        guard keys != nil || folder.keyring.isLenient || !folder.keyring.hasKey else {
            throw EventStoreError(
                .damaged, "No segment of \(folder.path) has an intact copy of its keys. Restore a backup.")
        }
        try self.init(header, named: name, under: keys, in: folder)
    }

    /// - Parameter keys: Nil for a plain segment.
    init(_ given: SegmentHeader, named name: String? = nil, under keys: Keyring.Current?, in folder: Folder) throws {
        var header = given
        header.features.insert(.format2)
        header.features.remove(.encrypted)
        if keys != nil { header.features.insert(.encrypted) }
        if header.belongsToCache, header.features.contains(.removals) { header.features.insert(.sharedRemovals) }
        try requireRoom(toRaise: max(header.epoch.number, header.generation))
        var encoded = header.encoded()
        let headerChecksum = SegmentHeader.checksum(of: encoded.bytes)
        key = keys.map { current in
            let contents = KeySlot.Contents(
                keys: current.keys, salt: Salt(randomFrom: current.keys.suite),
                headerDigest: current.keys.digest(ofHeader: encoded.bytes))
            let slot = KeySlot(contents, wrappedBy: current.wrapping)
            encoded.append(contentsOf: slot.bytes + slot.bytes)
            return FrameKey(current.keys, salt: contents.salt)
        }
        draft = try folder.draft(name ?? Segment.name(first: header.first))
        self.headerChecksum = headerChecksum
        end = LogEnd(startOf: header, headerChecksum: headerChecksum)
        output = encoded
    }

    func append(_ frame: Frame) throws {
        // No one sees the file before all of it is durable, so each frame vouches for all before it.
        end.write(frame, headerChecksum: headerChecksum, key: key, durable: end.position, to: &output)
        if output.count >= 1 << 20 { try flush() }
    }

    /// Records that the positions from the draft's end up to `last` hold no events.
    func appendGap(
        through last: Int, _ frame: (Range<Int>) -> Frame = { Frame(.lost, first: $0.lowerBound, count: $0.count) }
    ) throws {
        while end.position < last {
            try append(frame((end.position + 1..<last + 1).prefix(Int(UInt32.max))))
        }
    }

    /// Ends the segment and syncs it, which is the slow part of publishing.
    func seal(nextID: UInt64) throws {
        try append(Seal(next: end.position + 1, nextID: nextID, blocks: end.blocks, rawBytes: end.rawBytes).frame)
        try flush()
        try draft.file.sync()
    }

    /// The caller holds the lock.
    func publish() throws {
        try flush()
        try draft.publishDurably()
    }

    private func flush() throws {
        try draft.append(output.bytes)
        output.truncate()
    }
}

/// Only a forged file has an epoch or a generation this high. Raising it would write what no reader accepts.
/// The narrowest place for an epoch is a tombstone, which holds no more than a position.
func requireRoom(toRaise count: Int) throws {
    guard count >= Limits.position else { return }
    throw EventStoreError(
        .unsupportedFormat, "The store claims \(count) alterations or rewrites, which is more than it can count.")
}
