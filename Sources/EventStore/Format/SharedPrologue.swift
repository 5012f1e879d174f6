/// What is left of pruned and retracted events, as a shared log holds it. Each cache makes its own prologue from this.
struct SharedPrologue {
    /// A base state, and the pages of its entities' states if it has those.
    struct State {
        let base: BaseState
        var pages: [Frame] = []
    }

    var cut = Cut.none
    var tombstones: [Frame] = []
    var states: [State] = []

    var frames: [Frame] {
        let last = cut.point.position
        return tombstones + states.flatMap { [$0.base.frame] + $0.pages }
            + (last > 0 ? [cut.frame(for: last..<last + 1)] : [])
    }

    /// All that a cache may need to hold one.
    static var features: Features { [.removals, .tombstoneFiles, .blanking, .forgottenNames, .entityStates] }

    /// The base states, with their entities yet to be written.
    func baseStates() throws -> [BaseState] {
        try states.map { state in
            var base = state.base.purging
            for frame in state.pages {
                guard let page = EntityPage(frame) else { throw Malformed() }
                for entry in try page.entries() { base.entities?.changes[entry.id] = entry.content }
            }
            return base
        }
    }

    /// Takes the next frame of a message. Returns false if that is of another kind.
    mutating func take(_ frame: Frame) throws -> Bool {
        switch frame.header.kind {
        case .tombstones:
            guard Tombstone.all(in: frame) != nil else { throw Malformed() }
            tombstones.append(frame)
        case .baseState, .entityBase:
            guard let base = BaseState(frame), base.entities?.files.isEmpty != false else { throw Malformed() }
            states.append(State(base: base))
        case .entityPage:
            guard states.last?.base.entities != nil, try EntityPage(frame)?.entries() != nil else { throw Malformed() }
            states[states.count - 1].pages.append(frame)
        case .pruned:
            guard let found = Cut(frame) else { throw Malformed() }
            cut = found
        default:
            return false
        }
        return true
    }
}
