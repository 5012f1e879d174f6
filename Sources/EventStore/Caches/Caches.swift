/// Files that only save time. Whatever is missing, stale or damaged in them is made again from the log.
protocol Cache: Sendable {
    /// For people.
    var name: String { get }
    /// Whether it can hold bytes of events' data, which an erase must then remove.
    var holdsEventData: Bool { get }

    func byteCount() throws -> Int
    /// Removes its files, so that no power cut brings them back. The caller holds the store's lock.
    func discard() throws
    func closeFiles()
}

/// Every cache of one store. Whatever removes, measures or closes caches goes through this list.
struct Caches: Sendable {
    let index: Index
    let snapshots: CacheFiles
    /// What `LentCache` hands out. People know these by what the analytics keep in them.
    let lent: CacheFiles

    var all: [any Cache] { [snapshots, lent, index] }

    static var lentSuffix: String { ".column" }

    init(in folder: Folder, lock: StoreLock, diagnostics: Diagnostics) {
        let isLent: @Sendable (String) -> Bool = {
            $0.split(separator: ".").dropFirst(2).first == Self.lentSuffix.dropFirst()
        }
        index = Index(in: folder, diagnostics: diagnostics)
        snapshots = CacheFiles("snapshots", in: folder, lock: lock) { !isLent($0) }
        lent = CacheFiles("columns", in: folder, lock: lock, owning: isLent)
    }

    func discard(where isUnwanted: (any Cache) -> Bool = { _ in true }) throws {
        for cache in all where isUnwanted(cache) { try cache.discard() }
    }
}
