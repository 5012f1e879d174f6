import EventStore

/// Turns a projection's base state into rows, so that a read model can be built anew once its events have been pruned.
///
/// ```swift
/// var seeds: [Seed] {
///     [Seed(Item.self) { item, db in try db.execute("insert into items values (?, ?)", item.id, item.title) }]
/// }
/// ```
///
/// Together, a read model's seeds must make just the rows that the events made. A prune checks that, and is refused if they
/// do not. While the read model is open, its handle's prunes keep these states.
public struct Seed: Sendable {
    let kept: KeptState
    /// Throws unless the log knows the state at its cut.
    let requireAvailable: @Sendable (LogView) throws -> Void
    /// About how many states it has.
    let count: @Sendable (LogView) throws -> Int
    /// Inserts the rows for the end of a view.
    let plant: @Sendable (LogView, Database) throws -> Void

    /// Makes rows from one state, which is given as it is before any event. It may be a server of a bus.
    public init<State: Projection>(_ initial: State, insert: @escaping @Sendable (State, Database) throws -> Void) {
        kept = KeptState(initial)
        requireAvailable = { _ = try $0.upTo($0.firstPosition - 1).state(of: initial) }
        count = { _ in 1 }
        plant = { try insert($0.state(of: initial), $1) }
    }

    /// Makes rows from each of a projection's entities that has had an event and has not finished, in the order of their ids.
    public init<State: Projection>(_ type: State.Type, insert: @escaping @Sendable (State, Database) throws -> Void) {
        kept = KeptState(type)
        requireAvailable = { try $0.requireAllEntities(of: State.self) }
        count = { try $0.keptEntityCount(of: State.self) }
        plant = { view, db in try view.forEachKeptEntity(of: State.self) { try insert($0, db) } }
    }
}

extension TableProjection {
    /// Why the tables cannot be seeded on this log. Nil if they can, or have no seeds.
    func flawOfSeeds(in view: LogView) throws -> EventStoreError? {
        do {
            for seed in seeds { try seed.requireAvailable(view) }
            return nil
        } catch let error as EventStoreError where error.kind == .pruned {
            return error
        }
    }

    /// Inserts the rows of all events up to the end of a view, from the states there.
    func plantSeeds(at view: LogView, in db: Database) throws {
        do {
            for seed in seeds { try seed.plant(view, db) }
        } catch let error as EventStoreError where error.kind != .invalidInput {
            throw error
        } catch {
            throw Self.failure(error, in: "its seeds", at: view.position)
        }
    }
}
