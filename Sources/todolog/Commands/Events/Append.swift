import EventFormats
import EventStore
import EventStoreCommandLine

extension Command {
    static let append = Command(
        name: "append",
        summary: "Append events from options, files or stdin",
        operands: Operands("[FILE|-]...", count: 0...Int.max, completion: .files),
        details: """
            An event is {"type", "stream", "id", "time", "tags", "metadata", "data"}, and only its type is required. \
            Other keys become its data, or join its metadata if it has data. A file may be JSON Lines, a JSON array, \
            a table with a header, or CloudEvents, plain or compressed by gzip or lz4.

            One call is one commit: after any bad line, nothing is written. An event whose stream and id exist with \
            the same type and data is skipped, so a retry is safe.

            A table's header is its first row with the columns that the type and --map need, or else the first that is \
            about as full as those below. Single blanks split cells only between those columns, or with \
            --delimiter ' '. Beside a mapped type, keys in capitals such as DATA and TAGS are ordinary ones. With --batch, each \
            commit expects the version that the one before it left.
            """,
        options: AppendOptions.all,
        examples: [
            Example("One event", #"todolog append --type deploy.finished --stream deploys --data '{"sha":"9f2c"}'"#),
            Example("Any text, safely", #"todolog append --type commit --id "$sha" --set message="$text""#),
            Example("Try a table out", "todolog append orders.csv --type order --map time=created_at --dry-run"),
            Example("Rows inside an object", "todolog append trail.json.gz --rows Records --map type=eventName"),
            Example("An endless pipe", "tail -f app.jsonl | todolog append --batch 1000"),
            Example("Only if the stream is new", "todolog append --type opened --stream account-7 --expect-version 0"),
        ]
    ) { call in
        let options = try AppendOptions(call.arguments, requests: call.app.requests)
        // Input that spills to a scratch file is encrypted only once there is a key, so a passphrase is asked for first.
        if !options.isDryRun, case let location = try StoreLocation(call.arguments), location.key == nil,
            Store.seemsEncrypted(at: location.path)
        {
            _ = try call.store(for: .writing, mayIdle: true)
        }
        return try Failure.namingFlags {
            let load = try Load(options.input, options: options.loading)
            load.onWarning = { Console.warn($0.messageWithFlags) }
            return try options.isDryRun ? preview(load, options, to: call.output) : commit(load, options, in: call)
        }
    }

    private static func preview(_ load: Load, _ options: AppendOptions, to output: Output) throws -> ExitCode {
        output.printsData = true
        try load.run { batch in
            for index in 0..<batch.events.count {
                EventLine.write(batch.events[index], to: &output.buffer)
                try output.endLine()
            }
            try output.flush()
        }
        explain(load.report, options)
        return .done
    }

    private static func commit(_ load: Load, _ options: AppendOptions, in call: Invocation) throws -> ExitCode {
        let committer = Committer(load, options: options, call: call)
        load.endsAtInterruption = load.commitsInBatches
        if load.endsAtInterruption { Interruption.watch() }
        do {
            try Progress.show("Appending", unless: options.readsKeyboard) { progress in
                load.onProgress = { rows, fraction in
                    progress.update(rows.counting("event") + (fraction.map { ", \(Int($0 * 100))%" } ?? ""))
                }
                try Failure.namingFlags { try load.run(handle: committer.commit) }
            }
            try committer.finish()
            if options.reports { load.report.extent(call.arguments).map(Console.note) }
            explain(load.report, options)
        } catch is Interruption {
            try? committer.finish()
            Interruption.takeEffect()
        } catch is ClosedPipe {
            if load.commitsInBatches && call.wantsJSON { return .cutShort }
        } catch {
            throw committer.failure(after: error)
        }
        return committer.refused > 0 ? .no : .done
    }

    private static func explain(_ report: LoadReport, _ options: AppendOptions) {
        guard options.reports else { return }
        report.notes.forEach(Console.note)
        if report.defaultTimes > 0, options.loading.time == nil {
            let count = report.defaultTimes.counting("event")
            Console.note("\(count) took the default time, now; --map time=KEY takes it from the row")
        }
        if report.defaultStreams > 0 {
            let count = report.defaultStreams.counting("event")
            Console.note("\(count) took the default stream; --map stream=KEY takes it from the row")
        }
    }
}
