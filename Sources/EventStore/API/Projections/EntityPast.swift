/// What a log's base states know of the entities of one type.
struct EntityPast<State: Projection> {
    let key: EntityKey
    let view: LogView
    /// Nil if no prune has kept them.
    let stored: EntityBase?

    /// Throws unless this version of the type can go on from what is stored.
    init(in view: LogView) throws {
        let key = try State.entityKey
        self.key = key
        self.view = view
        let name = State.baseName(onBus: "")
        stored = try view.log.prologue()?.entityBases().first { $0.base.owner.name == name && $0.base.owner.key == key }
        guard let stored, !stored.fitTypes.withLock({ $0.contains(ObjectIdentifier(State.self)) }) else { return }
        if stored.table.sample != nil, let past = try PrunedPast(of: view) {
            let (owner, scope) = try owner(forSample: stored.table.sample)
            try past.requireUsable(stored.base, by: owner, of: State.self, in: scope)
        }
        stored.fitTypes.withLock { _ = $0.insert(ObjectIdentifier(State.self)) }
    }

    /// An owner that stands for all entities, with the filter and the initial state of one.
    func owner(forSample id: String?) throws -> (owner: BaseState.Owner, scope: ProjectionScope) {
        var owner = BaseState.Owner(
            name: State.baseName(onBus: ""), bus: "", version: State.version, filter: "", types: [], initial: .null)
        var filter = Query.all
        if let id {
            guard let sample = State.entities.make(id) else {
                throw EventStoreError(
                    .pruned,
                    "\(State.name) has a base state for \(id.debugDescription), which its `entities` no longer take.")
            }
            filter = ProjectionFold(sample).filter
            owner = try sample.owner(in: ProjectionScope(filter))
        }
        owner.key = key
        return (owner, ProjectionScope(filter, queries: [key.query]))
    }

    /// An entity's state at the cut. Nil if these base states cannot tell, though some of its events may have been pruned.
    func state(of id: [UInt8], initial: State) throws -> State? {
        guard let stored else { return nil }
        switch try stored.find(id) {
        case .state(let state): return try decoded(state)
        case .dropped: return initial
        case .unknown: return nil
        case nil:
            guard !stored.table.lost.contains(where: { $0.contains(id) }) else { return nil }
            guard stored.table.coversAfter > 0 else { return initial }
            // An entity that has had an event since they were first kept would have an entry, unless it has finished.
            let later = key.query(for: String(decoding: id, as: UTF8.self)).after(stored.table.coversAfter)
            return try view.knowsPrunedNames && view.mayHavePruned(later) ? initial : nil
        }
    }

    /// A stored state, in this version of its type.
    func decoded(_ state: JSON) throws -> State {
        guard let stored else { preconditionFailure("nothing is stored") }
        guard let past = try PrunedPast(of: view) else {
            throw EventStoreError(
                Damage(file: Segment.name(first: 1), from: 1, through: 0, "has base states, and has lost their cut"))
        }
        return try past.migrated(view.shown(state), from: stored.base.owner.version)
    }

    /// Tries the migration on the first entity. The others are tried when they are read, and all by the next prune.
    func requireDecodable() throws {
        for entry in try stored?.files.first?.entries(ofPage: 0) ?? [] {
            guard case .state(let state) = entry.content else { continue }
            _ = try decoded(state)
            return
        }
    }

    /// Throws if some entity's events may have been pruned while nothing kept its state.
    func requireWhole() throws {
        let isWhole =
            try stored.map { $0.table.lost.isEmpty && $0.table.coversAfter == 0 }
            ?? !view.mayHavePruned(key.query.types(ifAny: State.storedTypes))
        guard !isWhole, !State.mayStartAfterPruning else { return }
        throw EventStoreError(
            .pruned,
            "Some events of \(State.name) may have been pruned while nothing kept its states, so not all of those are known. "
                + "To do without them, set its `mayStartAfterPruning`.")
    }
}

extension Projection {
    static var entityKey: EntityKey {
        get throws {
            if let key = entities.key { return key }
            throw EventStoreError(
                .invalidInput, "\(name) has no `entities`. Give its initial state in place of its type.")
        }
    }

    /// The types of the events that it reads. Empty if that may be any.
    static var storedTypes: [String] {
        Event.schema.names.current == nil ? [] : Event.schema.names.claimed.sortedSetOfNames
    }
}
