/// Where a projection or a server stands among others of its type.
package struct ProjectionScope {
    /// The stream of a server's bus. Empty for a projection.
    let bus: String
    /// Its own filter, with former names.
    let filter: Query
    /// Each event that it takes matches one of these.
    let queries: [Query]

    package init(_ filter: Query, bus: String = "", within streams: [Query] = [.all]) {
        self.filter = filter
        self.bus = bus
        queries = streams.map(filter.intersection)
    }

    /// For one entity that stands for all.
    init(_ filter: Query, queries: [Query]) {
        self.filter = filter
        self.queries = queries
        bus = ""
    }
}

/// The events that a log has pruned, as far as a projection that starts now can still learn of them.
package struct PrunedPast {
    private let view: LogView
    private let cut: Int

    /// Nil if nothing has been pruned.
    init?(of view: LogView) throws {
        self.view = view
        cut = try view.log.prunedThrough()
        if cut == 0 { return nil }
    }

    /// The position that the states are at.
    var position: Int { min(cut, view.position) }

    /// The state that the pruned events led to. Throws unless that is known, or the projection does without.
    package func state<State: Projection>(of initial: State, in scope: ProjectionScope) throws -> State {
        let id = scope.bus.isEmpty ? try initial.entityID() : nil
        if let state = try knownState(of: initial, in: scope, entity: try id.map { ($0, try EntityPast(in: view)) }) {
            return state
        }
        let owner = try initial.owner(in: scope)
        let namesake = try view.baseStates().first { $0.owner.name == owner.name && $0.owner.bus == owner.bus }
        guard id == nil else {
            throw failure(
                State.self, "has no base state for the entity that begins as \(owner.initial)",
                "Its events went while nothing kept its states, or a repair has lost that one. Set `mayStartAfterPruning` to "
                    + "begin with the events that are left.")
        }
        let others = namesake.map { " for its initial state (there is one for \($0.owner.initial))" } ?? ""
        throw failure(
            State.self, "has no base state\(others)",
            "Keep it when pruning, with `entities` if there is one for each. Or set `mayStartAfterPruning` to begin with the "
                + "events that are left.")
    }

    /// The same, but nil if there is no base state.
    func knownState<State: Projection>(
        of initial: State, in scope: ProjectionScope, entity: (id: [UInt8], past: EntityPast<State>)?
    ) throws -> State? {
        if view.position >= cut, let state = try entity.flatMap({ try $0.past.state(of: $0.id, initial: initial) }) {
            return state
        }
        guard try scope.queries.contains(where: { try view.mayHavePruned(view.includingRenames($0)) }) else {
            return initial
        }
        guard view.position >= cut else {
            throw failure(State.self, "is wanted as it was before position \(cut)", "Ask for a later state.")
        }
        let bases = try view.baseStates()
        var owner = try initial.owner(in: scope)
        // A server that is read as a projection goes on from the state that its bus has kept, if only one bus has.
        if scope.bus.isEmpty, owner.base(among: bases) == nil {
            let buses = Set(bases.map(\.owner).filter { $0.name == State.name && !$0.bus.isEmpty }.map(\.bus))
            if buses.count == 1, let bus = buses.first {
                owner = try initial.owner(in: ProjectionScope(scope.filter, bus: bus))
            }
        }
        guard let base = owner.base(among: bases) else { return State.mayStartAfterPruning ? initial : nil }
        try requireUsable(base, by: owner, of: State.self, in: scope)
        return try migrated(base.state, from: base.owner.version)
    }

    func requireUsable<State: Projection>(
        _ base: BaseState, by owner: BaseState.Owner, of type: State.Type, in scope: ProjectionScope
    ) throws {
        let old = base.owner
        guard old.version <= owner.version else {
            throw failure(type, "has a base state of the later version \(old.version)", "Run the newer program.")
        }
        // No migration can supply events that the old filter left out.
        let added = owner.types.filter { !old.types.contains($0) }
        let missesAddedTypes = try !added.isEmpty && scope.queries.contains { try view.mayHavePruned($0.types(added)) }
        let takesMore = owner.filter != old.filter || missesAddedTypes
        guard !takesMore || State.mayStartAfterPruning else {
            throw failure(
                type, "has a filter that may take events which its base state did not",
                "Keep the old filter, or set `mayStartAfterPruning` to do without those events.")
        }
        // Nor can it supply those that matched, but that the old code did not know.
        let missed = base.skippedTypes.first { State.reads($0) && $0.withBytes(scope.filter.admits(type:)) }
        if let missed, !State.mayStartAfterPruning {
            throw failure(
                type, "reads events of the type \(missed.debugDescription), which its base state skipped",
                "Set `mayStartAfterPruning` to do without those events.")
        }
        if old.version == owner.version {
            let hasSameProperties = old.initial == owner.initial && base.shape == State.optionalProperties
            let hasSameFilter = !takesMore && old.types.allSatisfy(owner.types.contains)
            if hasSameProperties, hasSameFilter { return }
            throw failure(
                type, "has other properties or another filter than its base state",
                "Raise its version, and give it a `migrate(_:from:)`.")
        }
    }

    func migrated<State: Projection>(_ stored: JSON, from old: Int) throws -> State {
        do {
            let state = try State.migrated(stored, from: old)
            return try state.bytes.withUnsafeBytes { try StateCoding.decode(State.self, from: $0) }
        } catch is Unwritten {
            throw failure(State.self, "has a base state of version \(old)", "Give it a `migrate(_:from:)`.")
        } catch {
            throw failure(
                State.self, "cannot read its base state of version \(old) (\(error))",
                "It needs a higher version, with a `migrate(_:from:)` that mends that state.")
        }
    }

    private func failure(_ type: any Projection.Type, _ flaw: String, _ advice: String) -> EventStoreError {
        EventStoreError(.pruned, "\(type.name) \(flaw), and the events through \(cut) have been pruned. \(advice)")
    }
}

extension BaseState.Owner {
    /// The base state that it takes over, or else the latest of its own, which it will refuse.
    fileprivate func base(among bases: [BaseState]) -> BaseState? {
        let own = bases.filter { isSameProjection(as: $0.owner) }.sorted { $0.owner.version > $1.owner.version }
        return own.first { inherits($0.owner) } ?? own.first
    }
}

extension Projection {
    /// This state, which is the one at the end of `cut`, as a prune stores it.
    package func baseState(from initial: Self, in scope: ProjectionScope, at cut: LogView) throws -> BaseState {
        let owner = try initial.owner(in: scope)
        guard owner.initial.withoutPersonalValues == owner.initial else {
            throw EventStoreError(
                .invalidInput,
                "The initial state of \(Self.name) has a personal value, which could never be forgotten there.")
        }
        let streams = scope.queries.count == 1 ? scope.queries[0].streams : []
        let types = try (owner.base(among: cut.baseStates())?.skippedTypes ?? []) + Self.otherTypes(in: scope, of: cut)
        return BaseState(
            owner: owner, shape: Self.optionalProperties, stream: String(decoding: streams.first ?? [], as: UTF8.self),
            skippedTypes: Set(types).filter { !Self.reads($0) }.sorted(), state: try StateCoding.encodeFaithfully(self))
    }

    static func reads(_ type: String) -> Bool { Event.schema.names.name(ofStored: type) != nil }

    /// The types of the matching events in a view, but for those that `Event` lists as its own.
    private static func otherTypes(in scope: ProjectionScope, of view: LogView) throws -> [String] {
        guard Event.self != AnyEvent.self else { return [] }
        var types = NameTable()
        for query in scope.queries {
            var scan = view.scan(query.unordered.excluding(types: Event.schema.names.claimed), payloads: false)
            while let run = try scan.next() { run.forEachEvent { if $0.hasContent { types.intern($0.typeBytes) } } }
        }
        return (0..<types.count).map { types[$0].text }
    }

    /// Two types may have one name, as `Sales.Total` and `Refunds.Total` do. The servers of one bus never have.
    static func baseName(onBus bus: String) -> String {
        guard bus.isEmpty, name == String(describing: Self.self) else { return name }
        return String(RuntimeType(Self.self).fullName.drop { $0 != "." }.dropFirst())
    }

    /// A state without an optional property decodes all the same, so nothing else would show that one has been added.
    static var optionalProperties: UInt64 {
        RuntimeType(Self.self).optionalPaths.sorted().joined(separator: " ").withBytes { XXHash.hash($0) }
    }

    func owner(in scope: ProjectionScope) throws -> BaseState.Owner {
        let (types, rest) = scope.filter.typesAndRest
        return BaseState.Owner(
            name: Self.baseName(onBus: scope.bus), bus: scope.bus, version: Self.version, filter: rest, types: types,
            initial: try StateCoding.encode(self))
    }
}
