import EventBus
import EventStore

enum ReplicaStep: CaseIterable {
    case note, noteMany, book, ask, sync, read, backUp, discard, exit, join, compact
    case erase, retract, prune

    var needsServer: Bool { [.sync, .erase, .retract, .prune].contains(self) }

    static func random(isReplica: Bool, _ dice: inout Dice) -> ReplicaStep {
        guard isReplica else { return dice.pick([.note, .book, .ask, .ask, .erase, .retract, .prune]) }
        return dice.oneIn(4)
            ? dice.pick(allCases + [.backUp, .join])
            : dice.pick([.note, .book, .book, .ask, .ask, .sync, .sync, .read])
    }
}

extension ReplicaSimulation {
    func perform(_ step: ReplicaStep, as device: Device) throws {
        let isOnItsOwn = device.replica.map { !replicas[$0].hasJoined } ?? false
        guard !isOnItsOwn || step != .join else { return try join(device) }
        let store = try open(device)
        switch step {
        case .note, .noteMany: try note(count: step == .note ? dice.within(1...3) : 90, in: store, as: device)
        case .ask: try ask(as: device)
        case .read: try read(store, as: device)
        case .exit: device.close()
        case .compact: try store.compact()
        case .join: break
        // A store of its own keeps no conditions, and has no shared log.
        case _ where isOnItsOwn: break
        case .book: try book(in: store, as: device)
        case .sync: try sync(store)
        case .backUp: try backUp(store, as: device)
        case .discard: try discard(in: store)
        case .erase: try erase(in: store)
        case .retract: try retract(in: store)
        case .prune: try prune(store, as: device)
        }
    }

    // MARK: Writing

    private func write(
        _ count: Int, to stream: String, as device: Device, _ send: ([(tag: String, secret: String)]) throws -> Void
    ) throws {
        let names = (0..<count).map { "w\(ledger.writes.count + $0)" }
        for name in names {
            ledger.writes[name] = Ledger.Write(
                replica: device.replica, stream: stream, secret: "~" + dice.letters(Self.secretLength - 1))
        }
        try send(names.map { ("write:\($0)", ledger.writes[$0]?.secret ?? "") })
        guard device.process?.isAlive == true else { return }
        log("acknowledged \(names[0]) and \(count - 1) more in \(stream)")
        for name in names { ledger.writes[name]?.isPromised = true }
    }

    /// Some have ids of their own, and some have none.
    private func note(count: Int, in store: Store, as device: Device) throws {
        let stream = "note-\(dice.below(3))"
        try write(count, to: stream, as: device) { writes in
            let events = writes.map {
                NewEvent(
                    type: "noted", stream: stream, data: JSON($0.secret), id: dice.oneIn(2) ? $0.tag : nil,
                    tags: [$0.tag])
            }
            _ = try store.append(EventBatch(events))
        }
    }

    /// It says which write it has seen last in its stream, and asks for no other to come between.
    private func book(in store: Store, as device: Device) throws {
        let stream = "seat-\(dice.below(4))"
        let seen = try store.read { view -> (last: String, condition: Condition)? in
            let last = try view.events(.stream(stream).backward().limit(1)).first
            guard try last != nil || view.version(of: stream) == 0 else { return nil }
            // A version that was read from waiting events may be reached again by others, if a sync comes before the append.
            let isByVersion =
                dice.oneIn(2) && last?.position ?? 0 <= view.confirmedPosition || last == nil
                || dice.oneIn(2) && device.replica == 1
            return (
                last?.write ?? "",
                isByVersion
                    ? .version(last?.version ?? 0, of: stream)
                    : .noChanges(matching: .stream(stream), since: try view.checkpoint)
            )
        }
        guard let seen else { return }
        do {
            try write(1, to: stream, as: device) { writes in
                let event = NewEvent(type: "booked", stream: stream, tags: [writes[0].tag, "after:\(seen.last)"])
                _ = try store.append(EventBatch([event]), conditions: [seen.condition])
            }
        } catch let error as EventStoreError where error.kind == .conflict {}
    }

    private func ask(as device: Device) throws {
        try write(dice.pick([1, 1, 3]), to: Sale.stream, as: device) { writes in
            let inputs = try writes.map {
                try NewEvent(Sale.asked(cents: dice.within(-10...8)), stream: Sale.stream, tags: [$0.tag])
            }
            _ = try device.bus?.append(
                EventBatch(inputs), inputs: Array(inputs.indices), afterInput: { $1.endCommit() },
                outcome: { _ in Never?.none })
        }
    }

    // MARK: Syncing

    private func sync(_ store: Store) throws {
        let waiting = try? store.read { try $0.events(.all.after($0.confirmedPosition)) }
        let firstStored = waiting?.compactMap { $0.write.flatMap { ledger.stored[$0] } }.min()
        let result = try store.sync()
        tally.count(replicas: .push, times: result.pushed)
        tally.count(replicas: .refusal, times: result.refused.count)
        tally.count(replicas: .change, times: result.changed.count)
        if result.obstacle != nil { tally.count(replicas: .held) }
        guard let firstStored else { return }
        tally.count(replicas: try firstStored < store.view().firstPosition ? .waitingButPruned : .waitingButStored)
    }

    private func join(_ device: Device) throws {
        // Whether or not this attempt gets through, each later opening asks for it again.
        device.replica.map { replicas[$0].hasJoined = true }
        device.store = nil
        device.writes = Projector(ProjectionFold(Writes()))
        if try open(device).view().position > 0 { tally.count(replicas: .join) }
    }

    private func backUp(_ store: Store, as device: Device) throws {
        guard let number = device.replica else { return }
        let path = "/backup-\(dice.letters(8))"
        let promised = Set(ledger.promised(by: number))
        try store.backup(to: path)
        if device.process?.isAlive == true { replicas[number].backups.append((path, promised)) }
    }

    private func discard(in store: Store) throws {
        guard let refused = try store.outboxStatus().refused.first else { return }
        ledger.discarded.formUnion(refused.events.compactMap(\.write))
        _ = try store.discard(id: refused.id)
    }

    // MARK: Reading

    /// A replica shows each acknowledged write at once, and what is computed from it agrees with its events.
    private func read(_ store: Store, as device: Device) throws {
        guard let number = device.replica else { return }
        let promised = ledger.promised(by: number)
        let stream = dice.pick(["note-0", "seat-1", Sale.stream])
        let (events, ofStream, first) = try store.read { view in
            try device.writes.catchUp(to: view)
            device.writes.saveIfDue(through: view)
            return (try view.events(.all), try view.events(.stream(stream)), try view.firstPosition)
        }
        let shown = events.compactMap(\.write)
        try require(
            device.writes.fold.state.names == shown,
            "a projection has \(device.writes.fold.state.names), and the log \(shown)")
        try require(
            ofStream.map(\.position) == events.filter { $0.stream == stream }.map(\.position),
            "the index and the log differ")
        try require(zip(ofStream, ofStream.dropFirst()).allSatisfy { $0.version < $1.version }, "versions do not rise")
        let refused = try store.outboxStatus().refused.flatMap(\.events).compactMap(\.write)
        try observe()
        try ledger.requireKept(promised, shown: shown, refused: refused, from: first)
    }

    // MARK: Removing

    private func erase(in store: Store) throws {
        let stream = "note-\(dice.below(3))"
        try observe()
        let earlier = ledger.writes.filter { $0.value.stream == stream && $0.value.isPromised }
        let stored = ledger.stored
        // A store that joins later brings its own history, which no earlier erase was about.
        let waiting = earlier.filter {
            stored[$0.key] == nil && $0.value.replica.map { replicas[$0].hasJoined } == true
        }
        let isLaterByClock = disk.clock > highestClock
        let erasure = try store.erase(EraseRequest(.stream(stream), takingCascades: false))
        ledger.erasedSecrets.formUnion(earlier.filter { stored[$0.key] != nil }.map(\.value.secret))
        if erasure.erased > 0, isLaterByClock {
            ledger.erasedSecrets.formUnion(waiting.map(\.value.secret))
        }
    }

    private func retract(in store: Store) throws {
        try observe()
        let end = ledger.end
        let notes = try store.read { try $0.confirmed.events(.types("noted").through(end).backward().limit(5)) }
        guard !notes.isEmpty, case let note = dice.pick(notes), let name = note.write else { return }
        ledger.retracted.insert(name)
        do {
            try store.retract(note.position...note.position)
        } catch let error as EventStoreError where error.kind == .pruned {}
    }

    private func prune(_ store: Store, as device: Device) throws {
        try observe()
        let pruning = try store.prune(PruneRequest(.through(max(ledger.end - dice.below(8), 0)), keeping: []))
        if pruning.pruned > 0, device.replica != nil { tally.count(replicas: .replicaPrune) }
    }
}
