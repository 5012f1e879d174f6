/// Keeps some cache files within their allowance, by removing those that were saved longest ago.
///
/// It lists the files once and then keeps count, so it serves one job. It is used under the store's lock.
struct CacheRoom: Sendable {
    /// A file takes a block of the disk however small it is. This also bounds their number.
    private static var smallestFile: Int { 4096 }

    private let folder: Folder
    private let allowance: Int
    private var sizes: [String: Int] = [:]
    private var total = 0
    /// The files that have yet to be considered for removal, with the oldest last. Nil until room is short.
    private var byAge: [String]?

    init(for files: CacheFiles, allowance: Int) throws {
        folder = files.folder
        self.allowance = allowance
        for name in try folder.list() where files.owns(name) {
            // Drafts are written under the lock, so the writer of this one has died.
            if Folder.isTemporary(name) { try folder.remove(name) } else { count(try folder.size(of: name), for: name) }
        }
    }

    /// Makes room for a file, which replaces any of that name. False if that would take the removal of a needed one.
    mutating func claim(_ bytes: Int, for name: String, sparing isNeeded: (String) -> Bool) throws -> Bool {
        while total - sizes[name, default: 0] + max(bytes, Self.smallestFile) > allowance {
            if byAge == nil { byAge = sizes.keys.sorted().map { (timeSaved($0), $0) }.sorted(by: >).map(\.1) }
            guard let oldest = byAge?.popLast() else { return false }
            guard !isNeeded(oldest) else { continue }
            try folder.remove(oldest)
            total -= sizes.removeValue(forKey: oldest) ?? 0
        }
        count(bytes, for: name)
        return true
    }

    private mutating func count(_ bytes: Int, for name: String) {
        let size = max(bytes, Self.smallestFile)
        total += size - (sizes.updateValue(size, forKey: name) ?? 0)
    }

    /// The time is not checked, since a wrong one changes only the order of removal.
    private func timeSaved(_ name: String) -> Int64 {
        let time = try? folder.open(name, for: .reading).withBytes(8, at: FileKind.preambleSize) { bytes in
            var reader = ByteReader(bytes)
            return try reader.read() as Int64
        }
        return time ?? .min
    }
}
