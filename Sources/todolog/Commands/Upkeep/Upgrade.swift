import EventStore
import EventStoreCommandLine

extension Command {
    static let upgrade = Command(
        name: "upgrade",
        summary: "Turn on the newest format in a store that an earlier version made",
        details: """
            Any write does the same. No event changes. A version that knows only format 1 can no longer open the store.
            """,
        examples: [Example("Keep a copy that the earlier version reads", "todolog backup before && todolog upgrade")]
    ) { call in
        let wasOld = try call.withLog(for: .existing, "Upgrading") { log, _ in try await log.upgrade() }
        if call.wantsJSON {
            try call.output.line(json: ["upgraded": JSON(wasOld), "format": JSON(2)])
        } else {
            try call.output.line(wasOld ? "The store is now in format 2." : "The store is already in format 2.")
        }
        return .done
    }
}
