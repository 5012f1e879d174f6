import EventFormats
import EventStore
import EventStoreCommandLine

extension Command {
    static let repair = Command(
        name: "repair",
        summary: "Set damaged bytes aside, and keep every intact event",
        details: """
            Events keep their positions, and lost positions are never used again. The damaged bytes are kept in the \
            store's set-aside folder. Writers wait while it runs. A backup that holds the lost events is the better cure.
            """,
        examples: [Example("See what is wrong, then mend it", "todolog verify || todolog repair")]
    ) { call in
        let lost = try call.withLog(for: .connected, "Repairing") { try await $0.repair(progress: $1) }
        if call.wantsJSON {
            let ranges = lost.map { range -> JSON in
                ["from": JSON(range.lowerBound), "through": JSON(range.upperBound - 1)]
            }
            try call.output.line(json: ["lost": JSON(elements: ranges)])
            return .done
        }
        for range in lost {
            try call.output.line("Lost positions \(range.lowerBound.grouped) to \((range.upperBound - 1).grouped).")
        }
        let count = lost.reduce(0) { $0 + $1.count }
        try call.output.line(
            "The store is sound, \(count == 0 ? "and nothing was lost" : "without \(count.counting("event"))").")
        return .done
    }
}
