/// What a reader must understand to use a segment. It refuses a segment with any other bit.
///
/// Format 1 has none. The writer sets a bit when a store first uses that feature. Each segment inherits those of the one
/// before it, so the active segment speaks for the store.
struct Features: OptionSet, Sendable {
    let rawValue: UInt32

    /// Blocks may be compact. Every segment that is written has this.
    static let format2 = Features(rawValue: 1)
    /// Events have been pruned or retracted, so the first segment may begin with a `Prologue`.
    static let removals = Features(rawValue: 2)
    /// This segment has slots of keys after its header, and all its frames are encrypted. It is not inherited, since a store can
    /// be decrypted.
    static let encrypted = Features(rawValue: 4)
    // 8 is reserved for a hash chain.
    /// The prologue may name files of tombstones.
    static let tombstoneFiles = Features(rawValue: 16)
    /// A prune has kept no tombstones, so the lack of one proves nothing.
    static let forgottenNames = Features(rawValue: 32)
    /// Segments that began with intents have been merged, so an intent may follow events of its segment.
    static let mergedIntents = Features(rawValue: 64)
    /// A subject has been forgotten, or fields or positions have been erased.
    static let blanking = Features(rawValue: 128)
    /// The active segment says, before its events, which families of events have been written.
    static let eventNames = Features(rawValue: 256)
    /// The prologue may hold base states for each entity, which name files.
    static let entityStates = Features(rawValue: 512)
    /// The store has been encrypted or decrypted in place, or has had its key changed.
    static let conversions = Features(rawValue: 1024)
    /// A cache has `removals`. Its tombstones are hashed with the shared log's id, and a gap may be part of a commit.
    static let sharedRemovals = Features(rawValue: 2048)
    /// The store is a replica: its commits go to its outbox, and reach these segments only from the shared log.
    static let replica = Features(rawValue: 4096)

    static let known: Features = [
        .format2, .removals, .tombstoneFiles, .forgottenNames, .mergedIntents, .blanking, .eventNames, .entityStates,
        .encrypted, .conversions, .sharedRemovals, .replica,
    ]

    /// The number by which people know the format.
    var format: Int { contains(.format2) ? 2 : 1 }
}
