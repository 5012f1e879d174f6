import EventStore

/// Does a bus's pending work: it looks at what is due, fires the timers, starts the effects, and waits for more.
///
/// It decides nothing by itself. Every step is an input that is recorded only if the ledger still calls for it, which
/// is what lets many workers share a log.
final class Worker: Sendable {
    /// What one look at the ledger found.
    private struct Agenda {
        var timers: [WorkLedger.Entry] = []
        var effects: [(entry: WorkLedger.Entry, handler: Int)] = []
        var unhandledTypes: [String] = []

        /// When the next thing falls due.
        var next: Timestamp?
    }

    private struct Load {
        /// The effects that are under way here, each with the index of its handler.
        var running: [WorkID: Int] = [:]

        /// The requests that this program cannot do, by their positions. Another version of it may be able to.
        var setAside: Set<Int> = []
    }

    private static let timersAtOnce = 1024
    private static let pauseAfterOutage = Duration.seconds(1)
    /// How long effects wait on a replica before it tries its server again, and how long it tries.
    private static let pauseWhileOffline = Duration.seconds(5)
    private static let patienceWhileOffline = Duration.seconds(1)

    private let bus: Bus
    private let handlers: [EffectHandler]
    private let load = Guarded(Load())
    private let news = Signal()

    init(_ bus: Bus, handlers: [EffectHandler]) throws {
        var types: Set<ObjectIdentifier> = []
        for handler in handlers {
            try handler.validate()
            guard types.insert(ObjectIdentifier(handler.requestType)).inserted else {
                throw EventStoreError(.invalidInput, "\(handler.requestType) has two handlers. Give it one.")
            }
        }
        self.bus = bus
        self.handlers = handlers
    }

    func runUntilCancelled() async throws {
        try await withThrowingTaskGroup { group in
            group.addTask { try await self.outlastingOutages { try await self.listen() } }
            group.addTask { try await self.outlastingOutages { try await self.work(untilIdle: false) } }
            defer { group.cancelAll() }
            try await group.next()
        }
    }

    func runUntilIdle() async throws { try await work(untilIdle: true) }

    // MARK: The loop

    private func work(untilIdle: Bool) async throws {
        try await setAsideFatalWork()
        try await withThrowingDiscardingTaskGroup { group in
            while true {
                try Task.checkCancellation()
                let seen = news.count
                let wasIdle = load.withLock { $0.running.isEmpty }
                var agenda = try await look()
                try await fire(agenda.timers)
                if !agenda.effects.isEmpty, try await !syncIfReplica() {
                    agenda.effects = []
                    agenda.next = min(
                        agenda.next ?? Timestamp.range.upperBound, bus.log.clock.now + Self.pauseWhileOffline)
                }
                for run in try await claim(agenda.effects) {
                    group.addTask { try await self.finish(run, throwingOutages: untilIdle) }
                }
                guard agenda.timers.isEmpty, agenda.effects.isEmpty else { continue }
                if untilIdle, wasIdle { return }
                await wait(forNewsBeyond: seen, or: agenda.next)
            }
        }
    }

    private func look() async throws -> Agenda {
        let now = bus.log.clock.now
        let load = load.withLock { $0 }
        let agenda = try await bus.dispatcher.inspect { [handlers] servers in
            var agenda = Agenda()
            var room = handlers.map(\.concurrency)
            for handler in load.running.values { room[handler] -= 1 }
            func due(in queue: WorkLedger.Queue, limit: Int) -> [WorkLedger.Entry] {
                let found = servers.ledger.due(in: queue, at: now, limit: limit) {
                    load.setAside.contains($0.request) || load.running[$0.id] != nil
                        || $0.request > servers.confirmedPosition
                }
                agenda.next = [agenda.next, found.next].compactMap(\.self).min()
                return found.entries
            }
            agenda.timers = due(in: .timers, limit: Self.timersAtOnce)
            for case .effects(let type) in servers.ledger.queues {
                guard let handler = handlers.firstIndex(where: { $0.handles(type) }) else {
                    if !due(in: .effects(type: type), limit: 1).isEmpty { agenda.unhandledTypes.append(type) }
                    continue
                }
                let entries = due(in: .effects(type: type), limit: room[handler])
                room[handler] -= entries.count
                agenda.effects += entries.map { ($0, handler) }
            }
            return agenda
        }
        for type in agenda.unhandledTypes {
            bus.diagnostics.warnOnce(
                "Effects of the type \(type) are waiting, and this process has no handler for them.")
        }
        return agenda
    }

    private func wait(forNewsBeyond seen: Int, or deadline: Timestamp?) async {
        await withTaskGroup { group in
            group.addTask { await self.news.wait(beyond: seen) }
            if let deadline { group.addTask { _ = try? await self.bus.log.clock.sleep(until: deadline) } }
            await group.next()
            group.cancelAll()
        }
    }

    /// Wakes the loop whenever any process has changed the ledger.
    private func listen() async throws {
        try await bus.log.onNews(matching: .tags(WorkEvents.tag(ofBus: bus.stream))) { _ in news.fire() }
    }

    // MARK: Timers

    private func fire(_ timers: [WorkLedger.Entry]) async throws {
        guard !timers.isEmpty else { return }
        let prepared = try await prepare(timers) { entry, request in
            var input = try WorkEvents.input(of: request)
            input.stream = try bus.streams.resolve(input.stream, of: input.type)
            guard bus.hasServer(for: input.type) else {
                throw EventStoreError(
                    .undecodable,
                    "No server knows its input, \(input.type). If that was renamed, add it to `formerNames`.")
            }
            return WorkInput(input, about: entry, needs: .unchanged)
        }
        for (timer, result) in zip(prepared, await bus.record(prepared.map(\.value))) {
            _ = try input(in: result, of: timer.entry)
        }
    }

    // MARK: Effects

    /// Records that this process is making the next attempts, so that others leave them alone for a while.
    private func claim(_ effects: [(entry: WorkLedger.Entry, handler: Int)]) async throws -> [EffectRun] {
        guard !effects.isEmpty else { return [] }
        let indexes = Dictionary(uniqueKeysWithValues: effects.map { ($0.entry.id, $0.handler) })
        let runs = try await prepare(effects.map(\.entry)) { entry, request in
            try indexes[entry.id].map { try EffectRun(entry, request: request, handler: handlers[$0], on: bus) }
        }.compactMap(\.value)
        var claims: [(run: EffectRun, claim: RecordedEvent)] = []
        for (run, result) in zip(runs, await bus.record(try runs.map { try $0.claim })) {
            if let claim = try input(in: result, of: run.entry) { claims.append((run, claim)) }
        }
        // A claim keeps others off, so it is seen through even if the task is cancelled. Its attempt then hands it over.
        let claimed = try await Task { [claims] in try await confirmed(claims) }.value
        load.withLock { load in
            for run in claimed { load.running[run.entry.id] = indexes[run.entry.id] }
        }
        return claimed
    }

    /// A claim keeps other machines off only once the shared log holds it, and one that lost there has been dropped.
    private func confirmed(_ claims: [(run: EffectRun, claim: RecordedEvent)]) async throws -> [EffectRun] {
        guard try await bus.log.reading(\.isReplica) else {
            return claims.map { $0.run.claimed(at: $0.claim.position) }
        }
        guard try await syncIfReplica() else { return [] }
        return try await bus.log.reading { view in
            try claims.compactMap { run, claim in
                let about = try view.confirmed.events(.tags(run.entry.id.tag).after(run.entry.request))
                return about.first { $0.id == claim.id }.map { run.claimed(at: $0.position) }
            }
        }
    }

    /// False if this is a replica that cannot push all that waits.
    private func syncIfReplica() async throws -> Bool {
        guard try await bus.log.reading(\.isReplica) else { return true }
        guard bus.log.store.canSync else {
            bus.diagnostics.warnOnce("Effects are waiting, and this process was given no shared log to claim them in.")
            return false
        }
        do {
            return try await Executor.runCancellably { [store = bus.log.store] in
                try store.sync(patience: Self.patienceWhileOffline, reports: false).obstacle == nil
            }
        } catch let error as EventStoreError where error.kind == .unavailable {
            return false
        }
    }

    /// An outcome that an outage keeps out of the log is lost, and the effect is tried again when its claim has lapsed.
    private func finish(_ run: EffectRun, throwingOutages: Bool) async throws {
        defer {
            load.withLock { $0.running[run.entry.id] = nil }
            news.fire()
        }
        let result: Result<RecordedEvent?, any Error>
        do {
            result = await bus.record([try await run.attempt()])[0]
        } catch {
            result = .failure(error)
        }
        do {
            _ = try input(in: result, of: run.entry)
        } catch let error as EventStoreError where error.isOutage && !throwingOutages {
            report("The outcome of the \(run.entry.id.description) could not be recorded.", error)
        }
    }

    // MARK: What cannot be done

    /// Reads each entry's request and makes something of it. An entry for which that fails is set aside.
    private func prepare<Value>(
        _ entries: [WorkLedger.Entry], _ make: (WorkLedger.Entry, RecordedEvent) throws -> Value
    ) async throws -> [(entry: WorkLedger.Entry, value: Value)] {
        let requests = try await bus.log.reading { try $0.events(at: entries.map(\.request)) }
        // Since the look, another process may have done the work and pruned its request.
        var ended: Set<Int> = []
        if case let missing = entries.filter({ requests[$0.request] == nil }), !missing.isEmpty {
            ended = try await bus.dispatcher.inspect { servers in
                Set(missing.filter { servers.ledger[$0.id]?.request != $0.request }.map(\.request))
            }
        }
        return entries.filter { !ended.contains($0.request) }.compactMap { entry in
            do {
                guard let request = requests[entry.request] else {
                    throw EventStoreError(.damaged, "The log no longer holds its request.")
                }
                // An erase has come since the look, and the next one will not find this entry.
                return request.isErased ? nil : (entry, try make(entry, request))
            } catch {
                setAside(entry, because: error)
                return nil
            }
        }
    }

    /// An input about `entry` as it was recorded, if it was. Throws only what is the log's fault and not the input's.
    private func input(in result: Result<RecordedEvent?, any Error>, of entry: WorkLedger.Entry) throws
        -> RecordedEvent?
    {
        do {
            return try result.get()
        } catch  where Dispatcher.blamesAnInput(error) {
            setAside(entry, because: error)
            return nil
        }
    }

    /// An input that traps the servers would end every launch. One crash proves nothing, since a process can be
    /// killed at any moment, so work is held back once two crashes name it.
    private func setAsideFatalWork() async throws {
        let crashes = try await Executor.run { [bus] in try PendingInputs.crashes(in: bus.log.store) }
        let blamed = crashes.filter { $0.heading.stream == bus.stream }.compactMap { WorkID(of: $0.fatal.record) }
        let fatal = Dictionary(grouping: blamed, by: \.self).filter { $0.value.count > 1 }.map(\.key)
        guard !fatal.isEmpty else { return }
        let reason = "Its input has ended the process twice, and waits until those crashed sessions are dismissed."
        for entry in try await bus.dispatcher.inspect({ servers in fatal.compactMap { servers.ledger[$0] } }) {
            setAside(entry, because: EventStoreError(.invalidInput, reason))
        }
    }

    private func setAside(_ entry: WorkLedger.Entry, because error: any Error) {
        guard load.withLock({ $0.setAside.insert(entry.request).inserted }) else { return }
        report("The \(entry.id.description) from position \(entry.request) cannot be done, and stays pending.", error)
    }

    private func outlastingOutages(_ body: () async throws -> Void) async throws {
        while !Task.isCancelled {
            do {
                return try await body()
            } catch let error as EventStoreError where error.isOutage {
                report("The timers and effects of \(bus.stream) are held up.", error)
                try? await Task.sleep(for: Self.pauseAfterOutage)
            } catch is CancellationError {
                return
            }
        }
    }

    private func report(_ what: String, _ error: any Error) {
        bus.diagnostics.reportOnce(Diagnostic(.backgroundFailure, "\(what) \(error)", error: error))
    }
}

extension EventStoreError {
    /// Whether the same call may succeed later.
    fileprivate var isOutage: Bool { [.io, .lockTimeout, .unavailable, .outcomeUnknown].contains(kind) }
}

extension LogView {
    /// The events at these positions. Those that lie close together are read in one scan.
    fileprivate func events(at positions: [Int]) throws -> [Int: RecordedEvent] {
        let wanted = Set(positions)
        var found: [Int: RecordedEvent] = [:]
        var rest = wanted.sorted()[...]
        while var last = rest.popFirst() {
            let first = last
            while let next = rest.first, next - last <= 64 { last = rest.removeFirst() }
            try forEach(Query.all.after(first - 1).through(last)) { record in
                if wanted.contains(record.position) { found[record.position] = record }
            }
        }
        return found
    }
}
