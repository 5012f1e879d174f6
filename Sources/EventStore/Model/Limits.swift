/// The sizes that a writer refuses, and so the sizes that a reader can count on.
package enum Limits {
    /// An event's data and metadata together.
    package static var eventBytes: Int { 16 << 20 }
    /// A type, stream, id, tag or sender.
    package static var nameBytes: Int { 1024 }
    package static var tags: Int { 64 }
    package static var commitBytes: Int { 1 << 30 }
    /// The events that one input sets off. A cascade is never split, so it must fit a block.
    package static var cascadeEvents: Int { 60_000 }
    /// The last position. The index keeps a 64th of a position in 32 bits.
    static var position: Int { 1 << 38 - 1 }
}
