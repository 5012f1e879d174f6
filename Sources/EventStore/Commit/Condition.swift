/// Something that must still be true at the moment of a commit, or nothing is written.
///
/// A call made only of duplicates succeeds whatever its conditions, so that a retry is safe.
public struct Condition: Sendable {
    enum Rule {
        case version(Int, stream: String)
        case exists(stream: String)
        case noEvents(Query, after: Int)
        case noChanges(Query, since: Checkpoint)
    }

    let rule: Rule

    /// The stream's last version is `version`. A stream with no events is at version 0.
    public static func version(_ version: Int, of stream: String) -> Condition {
        Condition(rule: .version(version, stream: stream))
    }

    /// The stream has at least one event. If it has none, the conflict says that version 1 was expected.
    public static func exists(stream: String) -> Condition { Condition(rule: .exists(stream: stream)) }

    /// No event after `position` matches `query`: nothing that a decision rested on has changed since.
    ///
    /// The query's types include the former names of the typed events that are appended under it.
    public static func noEvents(matching query: Query, after position: Int = 0) -> Condition {
        Condition(rule: .noEvents(query, after: position))
    }

    /// As ``noEvents(matching:after:)``, and no event up to the checkpoint has since been erased, retracted or lost.
    ///
    /// ```swift
    /// let (events, seen) = try await log.withView { (try $0.events(query), try $0.checkpoint) }
    /// try await log.append(choose(events), if: [.noChanges(matching: query, since: seen)])
    /// ```
    ///
    /// After a removal the conflict is `.query`, and its `found` is the first position that the removal reached.
    public static func noChanges(matching query: Query, since checkpoint: Checkpoint) -> Condition {
        Condition(rule: .noChanges(query, since: checkpoint))
    }

    var query: Query? {
        switch rule {
        case .noEvents(let query, _), .noChanges(let query, _): query
        case .version, .exists: nil
        }
    }

    /// What it asks of the events that a sync puts before its commit. Nil if none of those can match.
    func ground(in view: LogView) -> Ground? {
        guard query?.upperPosition ?? .max > view.confirmedPosition else { return nil }
        return switch rule {
        case .version(_, let stream): Ground(kind: .noEvents, query: .stream(stream))
        case .exists(let stream): Ground(kind: .exists, query: .stream(stream))
        case .noEvents(let query, _): Ground(kind: .noEvents, query: query)
        case .noChanges(let query, _): Ground(kind: .noChanges, query: query)
        }
    }

    func widened(by schemas: [any AnyEventSchema]) -> Condition {
        let names = schemas.map(\.names)
        return switch rule {
        case .noEvents(let query, let position): .noEvents(matching: query.widened(byAll: names), after: position)
        case .noChanges(let query, let checkpoint): .noChanges(matching: query.widened(byAll: names), since: checkpoint)
        case .version, .exists: self
        }
    }
}

/// What an append to one stream expects of that stream.
public struct ExpectedVersion: Sendable {
    let condition: @Sendable (_ stream: String) -> Condition?

    /// Nothing.
    public static let any = ExpectedVersion { _ in nil }

    /// That it has at least one event.
    public static let exists = ExpectedVersion { .exists(stream: $0) }

    /// That its last version is `version`. A stream with no events is at version 0.
    public static func version(_ version: Int) -> ExpectedVersion { ExpectedVersion { .version(version, of: $0) } }
}

/// The answer to an append, given once the commit is on disk.
public struct Receipt: Hashable, Sendable {
    /// How many of the events were written.
    public package(set) var appended: Int
    /// How many were skipped because their stream already had their id.
    public package(set) var duplicates: Int
    /// The end of the log after this commit.
    public package(set) var position: Int
    /// The version of the call's last event in its stream, to expect in the next append. It is 0 if there was no event.
    ///
    /// For a duplicate, it is the version that the event got the first time.
    public package(set) var version: Int
    package var conflicts: Int

    package init(appended: Int = 0, duplicates: Int = 0, position: Int, version: Int = 0, conflicts: Int = 0) {
        self.appended = appended
        self.duplicates = duplicates
        self.position = position
        self.version = version
        self.conflicts = conflicts
    }
}
