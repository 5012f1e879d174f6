extension Folder {
    /// The size of all of a store's files, caches included.
    func storeBytes() throws -> Int {
        let log = try Segment.byteCount(in: self) + byteCount(where: \.isFileOfPrologue)
        return try log + bytesBesideLog() + index.byteCount() + snapshots.byteCount()
    }

    /// The size of a store's files that are neither its log nor caches.
    func bytesBesideLog() throws -> Int {
        try size(of: DurableEnd.fileName) + size(of: ReservedSpace.fileName) + cursors.byteCount()
            + setAside.byteCount() + byteCount(where: \.isFileOfOutbox)
    }
}
