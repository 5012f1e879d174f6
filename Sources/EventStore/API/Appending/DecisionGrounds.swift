/// The states that a decision rests on. All are read from one view.
protocol DecisionGrounds: Sendable {
    associatedtype Value

    var value: Value { get }
    var filters: [Query] { get }
    /// Nil until they have caught up.
    var checkpoint: Checkpoint? { get }

    mutating func catchUp(to view: LogView) throws
    /// Takes in what other callers have staged for the same write.
    mutating func take(stagedIn transaction: Transaction) throws
    /// Saves what is worth saving, and joins the list of dependants. Call it without the lock.
    mutating func settle(through view: LogView, among dependants: Dependants)
    func keepWarm(among warm: WarmProjections)
}

struct OneState<State: Projection>: DecisionGrounds {
    private let initial: State
    private var projector: Projector<ProjectionFold<State>>

    init(_ initial: State, among warm: WarmProjections) throws {
        // An entity that no prune could keep is refused now, and not after its events have gone.
        _ = try initial.entityID()
        self.initial = initial
        if let known = warm.projector(for: initial) {
            projector = known
        } else {
            projector = Projector(ProjectionFold(initial))
            projector.replaysShortHistories = true
        }
    }

    var value: State { projector.fold.state }
    var filters: [Query] { [projector.fold.filter] }
    var checkpoint: Checkpoint? { projector.checkpoint }

    mutating func catchUp(to view: LogView) throws { try projector.catchUp(to: view) }

    mutating func take(stagedIn transaction: Transaction) throws {
        for record in transaction.stagedEvents(matching: projector.fold.filter) { try projector.fold.take(record) }
    }

    mutating func settle(through view: LogView, among dependants: Dependants) {
        projector.saveIfDue(through: view)
        dependants.noteDecision(on: State.self)
    }

    func keepWarm(among warm: WarmProjections) { warm.keep(projector, for: initial) }
}

struct TwoStates<First: DecisionGrounds, Second: DecisionGrounds>: DecisionGrounds {
    var first: First
    var second: Second

    var value: (First.Value, Second.Value) { (first.value, second.value) }
    var filters: [Query] { first.filters + second.filters }
    var checkpoint: Checkpoint? { first.checkpoint }

    mutating func catchUp(to view: LogView) throws {
        try first.catchUp(to: view)
        try second.catchUp(to: view)
    }

    mutating func take(stagedIn transaction: Transaction) throws {
        try first.take(stagedIn: transaction)
        try second.take(stagedIn: transaction)
    }

    mutating func settle(through view: LogView, among dependants: Dependants) {
        first.settle(through: view, among: dependants)
        second.settle(through: view, among: dependants)
    }

    func keepWarm(among warm: WarmProjections) {
        first.keepWarm(among: warm)
        second.keepWarm(among: warm)
    }
}
