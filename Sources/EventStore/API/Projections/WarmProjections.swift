/// The states that a handle's decisions were last made on, so that the next one reads only what is new.
///
/// Each is a whole `Projector`, which starts over by itself if its events have been removed since.
final class WarmProjections: Sendable {
    typealias Warm<State: Projection> = Projector<ProjectionFold<State>>

    /// What tells one projection from another of its type, as it does for snapshots.
    private struct Key: Hashable {
        let initial: [UInt8]
        let filter: Query
    }

    private struct Entry {
        let projector: any Sendable
        let byteCount: Int
    }

    private struct Kept {
        var entries: [ObjectIdentifier: [Key: Entry]] = [:]
        var byteCount = 0
    }

    /// States are measured by their snapshots, and count as at least `smallestSize`.
    private static var byteLimit: Int { 16 << 20 }
    private static var smallestSize: Int { 8 << 10 }

    private let kept = Guarded(Kept())

    /// Ask before taking a view, which then shows at least what the projector has seen.
    func projector<State>(for initial: State) -> Warm<State>? {
        let type = ObjectIdentifier(State.self)
        guard kept.withLock({ $0.entries[type] != nil }), let json = try? StateCoding.encode(initial) else {
            return nil
        }
        let key = Key(initial: json.bytes, filter: initial.filter)
        // A state that its JSON does not describe may differ from the one that was kept.
        guard let entry = kept.withLock({ $0.entries[type]?[key] }), (try? StateCoding.encodeFaithfully(initial)) != nil
        else { return nil }
        return entry.projector as? Warm<State>
    }

    func keep<State>(_ projector: Warm<State>, for initial: State) {
        let entry = Entry(projector: projector, byteCount: max(projector.snapshots.byteCount, Self.smallestSize))
        guard projector.snapshots.isDearToRemake, entry.byteCount <= Self.byteLimit,
            let json = try? StateCoding.encodeFaithfully(initial)
        else { return }
        let type = ObjectIdentifier(State.self)
        let key = Key(initial: json.bytes, filter: initial.filter)
        kept.withLock { kept in
            kept.byteCount -= kept.entries[type]?.removeValue(forKey: key)?.byteCount ?? 0
            // Those that are still in use come back with their next decision, from their snapshots.
            if kept.byteCount + entry.byteCount > Self.byteLimit { kept = Kept() }
            kept.entries[type, default: [:]][key] = entry
            kept.byteCount += entry.byteCount
        }
    }

    func removeAll() { kept.withLock { $0 = Kept() } }
}
