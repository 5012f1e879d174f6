/// Brings the base states of one type's entities from the cut to the end of a view. It touches only those that have events
/// there.
struct EntityFold<State: Projection> {
    private enum Entity {
        case known(ProjectionFold<State>)
        case unknown
        /// The id is no entity's.
        case foreign
    }

    /// Past this many, the entities in hand are put aside as JSON, which takes far less memory.
    private static var entitiesInHand: Int { 1 << 15 }

    private let past: EntityPast<State>
    private let strangers: Strangers?
    private var table: EntityTable
    private var skippedTypes: Set<String>
    private var inHand: [[UInt8]: Entity] = [:]
    /// The filters of the entities that have finished.
    private var finished: [[UInt8]: Query] = [:]

    private var view: LogView { past.view }

    /// The base state at the end of a view. What differs from the stored one is among its changes.
    static func base(at view: LogView) throws -> BaseState {
        var fold = try EntityFold(EntityPast(in: view))
        try fold.migrateStoredStates()
        var scan = view.scan(fold.past.key.query)
        while let run = try scan.next() {
            for event in run { try fold.take(event) }
            if fold.inHand.count >= entitiesInHand { try fold.putAside() }
        }
        try fold.putAside()
        try fold.dropFinished()
        return BaseState(
            owner: try fold.past.owner(forSample: fold.table.sample).owner, shape: State.optionalProperties, stream: "",
            skippedTypes: fold.skippedTypes.filter { !State.reads($0) }.sorted(), state: .null, entities: fold.table)
    }

    private init(_ past: EntityPast<State>) throws {
        self.past = past
        strangers = try past.view.strangers(to: State.Event.schema)
        skippedTypes = Set(past.stored?.base.skippedTypes ?? [])
        // If none of their events can have been pruned, the first base states know all that there is.
        let isLate = try past.view.mayHavePruned(past.key.query.types(ifAny: State.storedTypes))
        table = try past.stored?.table ?? EntityTable(coversAfter: isLate ? past.view.log.prunedThrough() : 0)
        table.readsContent = !State.readsOnlyEnvelopes
    }

    /// All states of a base are of one version, so a new one writes them all.
    private mutating func migrateStoredStates() throws {
        guard let stored = past.stored, stored.base.owner.version < State.version else { return }
        var changes = table.changes
        try stored.forEachEntry { entry in
            guard case .state(let state) = entry.content else { return }
            changes[entry.id] = .state(try StateCoding.encodeFaithfully(past.decoded(state)))
        }
        table.changes = changes
        table.purges = true
    }

    private mutating func take(_ event: RecordedEvent) throws {
        let ids = past.key.ids(of: event)
        if ids.count > 1 { table.sharesEvents = true }
        for id in ids {
            // It is taken out of the dictionary, so that its state changes in place.
            switch try inHand.removeValue(forKey: id) ?? start(id) {
            case .known(var fold):
                try take(event, into: &fold)
                inHand[id] = .known(fold)
            case let other: inHand[id] = other
            }
        }
    }

    private mutating func take(_ event: RecordedEvent, into fold: inout ProjectionFold<State>) throws {
        if strangers?.own[event.type] != nil {
            try fold.requireReadable(after: event.position - 1, in: view.upTo(event.position))
        }
        guard fold.filter.matches(event) else { return }
        if event.hasContent, !State.reads(event.type) { skippedTypes.insert(event.type) }
        try fold.take(event)
    }

    private mutating func start(_ id: [UInt8]) throws -> Entity {
        let name = String(decoding: id, as: UTF8.self)
        guard let initial = State.entities.make(name) else { return .foreign }
        guard past.key.ids(demandedBy: initial.filter).contains(id) else { throw State.notAnEntity(past.key) }
        if table.sample == nil {
            try initial.register(with: view.context.types, reading: view)
            table.sample = name
        }
        var fold = ProjectionFold(initial)
        switch table.changes[id] {
        case .state(let state):
            fold.state = try state.bytes.withUnsafeBytes { try StateCoding.decode(State.self, from: $0) }
        case .unknown: return .unknown
        case .dropped: break
        case nil:
            guard past.stored != nil || table.coversAfter > 0, let pruned = try PrunedPast(of: view) else { break }
            guard let state = try pruned.knownState(of: initial, in: fold.scope, entity: (id, past)) else {
                return .unknown
            }
            fold.state = state
        }
        return .known(fold)
    }

    private mutating func putAside() throws {
        for (id, entity) in exchange(&inHand, with: [:]) {
            switch entity {
            case .known(let fold):
                table.changes[id] = .state(try StateCoding.encodeFaithfully(fold.state))
                finished[id] = fold.state.isFinished ? fold.filter : nil
            case .unknown: table.changes[id] = .unknown
            case .foreign: break
            }
        }
    }

    /// One that has later events stays until those are pruned too, since they apply to the state that it has.
    private mutating func dropFinished() throws {
        for (id, filter) in finished {
            var later = view.whole.scan(filter.after(view.position).limit(1), payloads: false)
            if try later.next() == nil { table.changes[id] = .dropped }
        }
    }
}

extension LogView {
    /// Visits the state of each entity that a prune through the end of this view would keep, in the order of their ids.
    package func forEachKeptEntity<State: Projection>(of _: State.Type, _ visit: (State) throws -> Void) throws {
        let past = try EntityPast<State>(in: self)
        try past.requireWhole()
        try EntityBase(EntityFold<State>.base(at: self), in: log.files.folder)?.forEachEntry { entry in
            guard case .state(let state) = entry.content else { return }
            let entity = try shown(state).bytes.withUnsafeBytes { try StateCoding.decode(State.self, from: $0) }
            // One that has finished is still stored while it has later events.
            if !entity.isFinished { try visit(entity) }
        }
    }

    /// About how many entities have a base state.
    package func keptEntityCount<State: Projection>(of _: State.Type) throws -> Int {
        try EntityPast<State>(in: self).stored?.table.files.first?.entryCount ?? 0
    }

    /// Throws unless the state of every entity at the cut is known.
    package func requireAllEntities<State: Projection>(of _: State.Type) throws {
        let past = try EntityPast<State>(in: self)
        try past.requireWhole()
        try past.requireDecodable()
    }
}
