import EventFormats
import EventStore
import EventStoreCommandLine

/// Options that several commands take, and how they are read.
extension Option {
    static let timeZone = Option(
        "tz", "ZONE", help: "For times with no zone: Europe/Berlin, +05:30 or local (default UTC)")
    static let encoding = Option(
        "encoding", "NAME", help: "The text's encoding, such as windows-1252 (default UTF-8, or as its BOM says)")
    static let session = Option("session", "NAME", help: "Record in this session (default $TODOLOG_SESSION)")
    static let follow = Option("follow", help: "Keep going as new events are committed", short: "f")
    static let consumer = Option("consumer", "NAME", help: "Start after this name's saved cursor, and move it")
}

extension Arguments {
    /// `--tz`, or UTC.
    func zone() throws -> Zone { try value(.timeZone, as: Zone.init(named:)) ?? .utc }

    /// A TIME: a time, or a duration that means that long ago.
    func time(_ option: Option) throws -> Timestamp? {
        let parser = try TimeParser(zone: zone())
        return try value(option) { try parser.moment($0) }
    }

    func duration(_ option: Option) throws -> Duration? { try value(option, as: Duration.init(parsing:)) }

    /// The tag of the session named by `--session` or `$TODOLOG_SESSION`, if there is one.
    func sessionTags() throws -> [String] {
        guard let name = value(.session) ?? Environment["TODOLOG_SESSION"] else { return [] }
        guard !name.isEmpty else { throw Failure("--session needs a name") }
        return ["session:" + name]
    }
}
