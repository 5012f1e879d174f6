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
    // 4 is reserved for encrypted slices, and 8 for a hash chain.
    /// The prologue may name files of tombstones.
    static let tombstoneFiles = Features(rawValue: 16)
    /// A prune has kept no tombstones, so the lack of one proves nothing.
    static let forgottenNames = Features(rawValue: 32)
    /// Segments that began with intents have been merged, so an intent may follow events of its segment.
    static let mergedIntents = Features(rawValue: 64)

    static let known: Features = [.format2, .removals, .tombstoneFiles, .forgottenNames, .mergedIntents]

    /// The number by which people know the format.
    var format: Int { contains(.format2) ? 2 : 1 }
}
