import EventBus
import EventReplay
import EventStoreCommandLine

/// `--redact`, as `export` and `replay` share it.
struct Redacting {
    static let redact = Option("redact", help: "Replace users' text and numbers by stand-ins, and list what stays")
    static let keep = Option("keep", "FIELD", help: "With --redact, leave this field or word as it is", repeats: true)
    static let replace = Option(
        "replace", "FIELD", help: "With --redact, replace this field's times too, and never keep its numbers",
        repeats: true)
    static let options = [redact, keep, replace]

    private var names: FieldNames

    /// Nil without `--redact`.
    init?(_ arguments: Arguments, app: App) throws {
        try arguments.require(Self.redact, for: Self.keep)
        try arguments.require(Self.redact, for: Self.replace)
        guard arguments.has(Self.redact) else { return nil }
        names = FieldNames(keeping: arguments.values(Self.keep), replacing: arguments.values(Self.replace))
        names.constants = [app.tool.stream].compactMap(\.self)
    }

    /// Redacts the session, and says on stderr what was kept.
    func redact(_ session: Session, on servers: [any Server], preserving fault: SessionFault?) throws -> Redaction {
        let redaction = try Progress.show("Redacting") { _ in
            try session.redact(on: servers, names: names, preserving: fault)
        }
        for line in redaction.keptLines { Console.note(line) }
        for warning in redaction.warnings { Console.warn(warning) }
        if redaction.failureSurvived == true { Console.note("The redacted session fails in the same way.") }
        return redaction
    }
}
