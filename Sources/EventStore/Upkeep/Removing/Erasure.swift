/// What an erase or a forgetting did.
public struct Erasure: Hashable, Sendable, CustomStringConvertible {
    /// How many events lost their data and metadata, or some of their values.
    public internal(set) var erased = 0
    /// How many other events of their cascades still have theirs, and so may repeat what was erased.
    public internal(set) var leftInCascades = 0
    /// The streams that it reached only because it took cascades whole, sorted.
    public internal(set) var otherStreams: [String] = []
    /// The same for tags.
    public internal(set) var otherTags: [String] = []
    /// The files of the read models that have yet to hear of it. Each holds the text until its program catches up.
    public internal(set) var copies: [String] = []
    /// Whether pruned events may have matched too, or a base state has lost a value.
    public internal(set) var reachedPruned = false

    /// The number of events.
    public var description: String { String(erased) }

    /// Some of the other streams and tags, for people. Nil if there are none.
    package var othersReached: String? {
        let names =
            otherStreams.map { "the stream \($0.debugDescription)" }
            + otherTags.map { "the tag \($0.debugDescription)" }
        let more = names.count > 5 ? ", and \(names.count - 5) more" : ""
        return names.isEmpty ? nil : names.prefix(5).joined(separator: ", ") + more
    }
}

package struct EraseRequest: Sendable {
    package let target: EraseTarget
    /// If there are any, only these values are set to null.
    package var fields: [String] = []
    /// Nil refuses an erase that would take only a part of some cascade.
    package var takesCascades: Bool?
    package var amendments: [Amendment] = []
    /// The Swift types that must still decode once the fields are null, beside those that the handle has been used with.
    package var schemas: [any AnyEventSchema] = []
    /// Whether fields may go from events whose Swift types are not at hand.
    package var isForced = false

    package init(_ target: EraseTarget, takingCascades: Bool?) {
        self.target = target
        takesCascades = takingCascades
    }
}

/// Notes what else lies in the cascades that an erase touches.
struct CascadeSurvey {
    private let part: Alteration
    private let whole: Alteration
    private(set) var otherCount = 0
    private var own = Names()
    private var others = Names()

    private struct Names {
        var streams: Set<String> = []
        var tags: Set<String> = []

        mutating func add(_ event: RecordedEvent) {
            streams.insert(event.stream)
            tags.formUnion(event.tags)
        }
    }

    init(of intent: Alteration) {
        var variant = intent
        variant.takesCascades = false
        part = variant
        variant.takesCascades = true
        whole = variant
    }

    mutating func add(_ block: Block) {
        guard !block.envelope.ordinals.isAllZeros else { return }
        let named = block.rows(concernedBy: part)
        let rest = Set(block.unerased(whole)).subtracting(named).filter { block.role(at: $0) != .report }
        guard !rest.isEmpty else { return }
        otherCount += rest.count
        for row in named { own.add(RecordedEvent(block, row: row)) }
        for row in rest { others.add(RecordedEvent(block, row: row)) }
    }

    /// - Parameter isOwn: Whether a tag serves only a dependant's own bookkeeping, and so means nothing to people.
    func report(in erasure: inout Erasure, leavingOut isOwn: (String) -> Bool) {
        erasure.otherStreams = Array(others.streams.subtracting(own.streams)).sortedSetOfNames
        erasure.otherTags = others.tags.subtracting(own.tags).filter { !isOwn($0) }.map(\.self).sortedSetOfNames
    }
}
