import EventFormats
import EventStore
import EventStoreCommandLine

extension Option {
    fileprivate static let update = Option("update", help: "Refresh the backup in DIR, copying only what changed")
}

extension Command {
    static let backup = Command(
        name: "backup",
        summary: "Make a consistent copy of the store, while writers go on",
        operands: Operands("DIR", completion: .folders),
        details: """
            DIR must be new or empty, unless --update is given. Every event is checked on the way, and consumers' \
            cursors come along. If it is interrupted, run it again and it goes on.
            """,
        options: [.update],
        examples: [
            Example("A daily copy", "todolog backup \"/mnt/backups/todolog-$(date +%F)\""),
            Example("Look into it", "todolog info --store /mnt/backups/todolog-2026-03-01"),
            Example("One copy that is kept fresh", "todolog backup /mnt/backups/todolog --update"),
        ]
    ) { call in
        let path = call.arguments.operands[0]
        let mayUpdate = call.arguments.has(.update)
        let done = try call.withLog(for: .existing, needsKey: false, "Backing up") { log, progress in
            try await mayUpdate
                ? log.updateBackup(at: path, progress: progress) : log.firstBackup(to: path, progress: progress)
        }
        let position = done.position.grouped
        let folder = path.escapingControls
        if call.wantsJSON {
            try call.output.line(json: ["position": JSON(done.position), "copiedBytes": JSON(done.copiedBytes)])
        } else if mayUpdate {
            try call.output.line(
                "Brought \(folder) up to position \(position), copying \(done.copiedBytes.asByteSize).")
        } else {
            try call.output.line("Copied the log through position \(position) to \(folder).")
        }
        return .done
    }
}
