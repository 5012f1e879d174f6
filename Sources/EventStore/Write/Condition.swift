/// Something that must still be true at the moment of a commit, or nothing is written.
///
/// A call made only of duplicates succeeds whatever its conditions, so that a retry is safe.
public struct Condition: Sendable {
    enum Rule {
        case version(Int, stream: String)
        case noEvents(Query, after: Int)
    }

    let rule: Rule

    /// The stream's last version is `version`. A stream with no events is at version 0.
    public static func version(_ version: Int, of stream: String) -> Condition {
        Condition(rule: .version(version, stream: stream))
    }

    /// No event after `position` matches `query`: nothing that a decision rested on has changed since.
    public static func noEvents(matching query: Query, after position: Int = 0) -> Condition {
        Condition(rule: .noEvents(query, after: position))
    }
}

/// What an append to one stream expects of that stream.
public struct ExpectedVersion: Sendable {
    let version: Int?

    /// Nothing.
    public static let any = ExpectedVersion(version: nil)

    /// That its last version is `version`. A stream with no events is at version 0.
    public static func version(_ version: Int) -> ExpectedVersion { ExpectedVersion(version: version) }
}

/// The answer to an append, given once the commit is on disk.
public struct Receipt: Hashable, Sendable {
    /// How many of the events were written.
    public package(set) var appended: Int
    /// How many were skipped because their stream already had their id.
    public package(set) var duplicates: Int
    /// The end of the log after this commit.
    public package(set) var position: Int
    package var conflicts: Int

    package init(appended: Int = 0, duplicates: Int = 0, position: Int, conflicts: Int = 0) {
        self.appended = appended
        self.duplicates = duplicates
        self.position = position
        self.conflicts = conflicts
    }
}
