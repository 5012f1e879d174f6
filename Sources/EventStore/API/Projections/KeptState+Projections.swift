extension KeptState {
    /// Keeps a projection, which is given in its initial state.
    public init<State: Projection>(_ initial: State) {
        let scope = ProjectionFold(initial).scope
        self.init(
            bus: nil,
            record: {
                let owner = try initial.owner(in: scope)
                return DependantRecord(
                    role: .projection, name: owner.name, detail: owner.initial.description,
                    reach: Reach(of: scope.filter))
            },
            states: { cut in [try cut.state(of: initial).baseState(from: initial, in: scope, at: cut)] },
            type: ObjectIdentifier(State.self),
            requireUsable: { view in _ = try PrunedPast(of: view)?.state(of: initial, in: scope) })
    }

    /// Keeps the state of each of a projection's ``Projection/entities``.
    public init<State: Projection>(_ type: State.Type) {
        self.init(
            bus: nil,
            record: {
                let key = try State.entityKey
                return DependantRecord(
                    role: .projection, name: State.baseName(onBus: ""), detail: key.description, reach: Reach(of: key))
            },
            states: { cut in [try EntityFold<State>.base(at: cut)] },
            type: ObjectIdentifier(State.self),
            requireUsable: { view in try EntityPast<State>(in: view).requireDecodable() })
    }
}

extension Dependants {
    /// Puts a type that `decide` has used on the list, so that no prune leaves it unable to answer.
    func noteDecision<State: Projection>(on type: State.Type) {
        noteDecision(on: type) {
            guard State.entities.key == nil else {
                keep(KeptState(type))
                return enrol(KeptState(type))
            }
            guard !State.mayStartAfterPruning else { return }
            // Nothing tells which other initial states it may be given, so all events of its types count as its own.
            let record = DependantRecord(
                role: .decision, name: State.baseName(onBus: ""), reach: Reach(types: State.storedTypes))
            diagnostics.attempt("Adding to the list of dependants") { try save(record) }
        }
    }
}
