import EventFormats
import EventStore
import EventStoreCommandLine

extension Command {
    static let verify = Command(
        name: "verify",
        summary: "Check every byte of the store, and change nothing",
        details:
            "Exits with 4 if events are damaged, and warns of damaged cursors. Writers go on while it runs. It needs no key, but only with one can it tell a forged frame or an erase that was undone.",
        examples: [Example("A nightly check", "todolog verify || echo 'The store is damaged' >&2")]
    ) { call in
        let found = try call.withLog(for: .reading, needsKey: false, "Verifying") { try await $0.verify(progress: $1) }
        for file in found.damagedCursors {
            let outcome =
                file.hasSuffix(".cursor")
                ? "its consumer will start over, which replaces the cursor"
                : "prunes are refused until its owner has run again"
            Console.warn("\(file) is damaged, so \(outcome)")
        }
        if call.wantsJSON {
            let damaged = found.damage.map { damage -> JSON in
                [
                    "file": JSON(damage.file), "from": JSON(damage.positions.lowerBound),
                    "through": JSON(damage.positions.upperBound - 1),
                ]
            }
            try call.output.line(json: [
                "ok": JSON(found.isIntact), "events": JSON(found.events), "damaged": JSON(elements: damaged),
                "damagedCursors": JSON(elements: found.damagedCursors.map { JSON($0) }),
            ])
        } else if found.isIntact {
            try call.output.line("\(call.output.style.green("No damage")) in \(found.events.counting("event")).")
        }
        guard found.isIntact else {
            let places = found.damage.map { "\n  \($0)" }.joined()
            throw Failure(
                "The store is damaged:\(places)\nRun `todolog repair` to keep the \(found.events.counting("intact event")).",
                code: .damaged)
        }
        return .done
    }
}
