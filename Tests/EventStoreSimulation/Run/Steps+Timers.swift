import EventBus
import EventStore

extension Simulation {
    func useAlarms(as program: Program) throws {
        let bus = try program.busOfAlarms()
        switch dice.below(6) {
        case 0, 1: try setAlarm(on: bus, as: program)
        case 2, 3: try fireAlarms(on: bus, as: program)
        case 4: try bus.store.prune(PruneRequest(.through(.max), keeping: []))
        default: try takeBackLastRinging(in: bus.store)
        }
        try Alarms.check(bus, has: acknowledgedAlarms) { program.isAlive }
    }

    private func setAlarm(on bus: BlockingBus, as program: Program) throws {
        alarmCount += 1
        let number = alarmCount
        let batch = try EventBatch([NewEvent(Alarm.set(number: number), stream: Alarms.stream)])
        _ = try program.surviving(bus.append(batch, inputs: [0]) { _ in Never?.none })
        acknowledgedAlarms.append(number)
    }

    /// Does as a worker does: each input is recorded only if, under the lock, its timer is still pending.
    private func fireAlarms(on bus: BlockingBus, as program: Program) throws {
        try bus.catchUp()
        let due = Array((bus.servers.ledger.all).prefix(dice.within(1...3)))
        let requests = try bus.store.read { view in
            try due.map { try view.events(.all.after($0.request - 1).through($0.request)).first }
        }
        // Another program may have fired a timer since, and pruned its request.
        let found = zip(due, requests).compactMap { entry, request in request.map { (entry, $0) } }
        let commit = try bus.append(
            EventBatch(found.map { try WorkEvents.input(of: $0.1) }), inputs: Array(found.indices),
            isWanted: { bus.servers.ledger[found[$0].0.id]?.request == found[$0].0.request },
            outcome: { _ in Never?.none })
        tally.count(.timer, times: try program.surviving(commit.receipt.appended))
    }

    /// A timer whose firing is retracted is pending again, so this leaves alone those whose requests have been pruned.
    private func takeBackLastRinging(in store: Store) throws {
        guard let last = try store.read({ try $0.events(.types("rang").backward().limit(1)) }).first else { return }
        do {
            try store.retract(last.position...last.position) { _ in
            } check: { view in
                if try view.events(.tags(last.tags).types(WorkEvents.timerSet)).isEmpty { throw CalledOff() }
            }
        } catch let error as EventStoreError where error.kind == .pruned {
            throw CalledOff()
        }
    }
}
