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

    let copies: StreamCopies
    /// It lies in memory alone.
    let blocks: BlockCache

    var all: [any Cache] { [snapshots, lent, copies, index] }

    static var lentSuffix: String { ".column" }

    /// - Parameter storeLimit: The size that a retention allows the whole store.
    init(
        in folder: Folder, lock: StoreLock, storeLimit: Int? = nil, memoryLimit: Int = 0,
        copying: CopySettings = .init(),
        diagnostics: Diagnostics
    ) {
        func files(_ name: String, owning owns: @escaping @Sendable (String) -> Bool) -> CacheFiles {
            CacheFiles(name, in: folder, lock: lock, storeLimit: storeLimit, owning: owns)
        }
        // A draft's name has more after the suffix.
        @Sendable func has(_ suffix: String, _ name: String) -> Bool {
            name.split(separator: ".").dropFirst(2).first == suffix.dropFirst()
        }
        blocks = BlockCache(byteLimit: memoryLimit)
        index = Index(in: folder, diagnostics: diagnostics)
        snapshots = files("snapshots") { !has(Self.lentSuffix, $0) && !has(StreamCopy.suffix, $0) }
        lent = files("columns") { has(Self.lentSuffix, $0) }
        copies = StreamCopies(
            in: files("streams") { has(StreamCopy.suffix, $0) }, copying, sharingMemoryWith: blocks,
            diagnostics: diagnostics)
    }

    func discard(where isUnwanted: (any Cache) -> Bool = { _ in true }) throws {
        for cache in all where isUnwanted(cache) { try cache.discard() }
    }
}
