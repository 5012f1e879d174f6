import EventStore
import EventStoreSimulation

/// Takes the input for a store's segments, end to end. Whatever they hold, a repair must leave a store that works, unless all
/// copies of its keys are gone.
package func fuzzSegments(_ input: [UInt8], key: EncryptionKey? = nil) throws {
    let disk = SimulatedDisk()
    let process = SimulatedProcess(on: disk)
    try process.makeDirectory("/store")
    for (name, bytes) in Restamping.segments(in: input) { disk["/store/\(name)"] = bytes }
    func segments() -> [[UInt8]?] { disk.paths(under: "/store").filter { $0.hasSuffix(".log") }.map { disk[$0] } }
    do {
        if key != nil { try checkWithoutKey(in: process) }
        let store = try process.openStore(at: "/store", create: false, key: key)
        do {
            try readEverything(in: store)
        } catch let error as EventStoreError where error.kind == .damaged || error.kind == .pruned {}
        let before = segments()
        do {
            try store.repair()
        } catch let error as EventStoreError where error.message.contains("intact copy of its keys") {
            guard try store.verify().events == 0, segments() == before else { throw error }
            return
        }
        try requireIntact(store, after: "a repair")
        try readEverything(in: store)
        try writeEverything(to: store)
        try requireIntact(store, after: "upkeep")
        try readEverything(in: store)
    } catch let error as EventStoreError where [.notAStore, .unsupportedFormat, .invalidInput].contains(error.kind) {
    } catch let error as EventStoreError where error.refusesKey {}
}

private func checkWithoutKey(in process: SimulatedProcess) throws {
    var options = process.options()
    (options.create, options.allowsMissingKey) = (false, true)
    let store = try Store.open(at: "/store", options: options)
    do {
        _ = try store.verify()
        try store.backup(to: "/backup")
    } catch let error as EventStoreError where error.kind == .damaged || error.kind == .missingKey {}
}

private struct Count: Projection {
    static var mayStartAfterPruning: Bool { true }

    var events = 0

    mutating func apply(_ event: AnyEvent, _ record: RecordedEvent) { events += 1 }
}

private func requireIntact(_ store: Store, after job: String) throws {
    let damage = try store.verify().damage
    precondition(damage.isEmpty, "\(job) left \(damage)")
}

/// Each job rewrites segments, and so carries over whatever tombstones, base states and gaps they have.
func writeEverything(to store: Store) throws {
    let end = try store.append(EventBatch([NewEvent(type: "opened", stream: "account-1", id: "fuzz")])).position
    do {
        try store.erase(EraseRequest(.stream("account-1"), takingCascades: false))
    } catch let error as EventStoreError where error.kind == .pruned {}
    try store.forget("person-1")
    try store.compact()
    try store.upgrade()
    try store.retract(end...end)
    var request = PruneRequest(.through(try store.view().firstPosition + 2), keeping: [KeptState(Count())])
    request.isForced = true
    try unlessOfAnotherVersion { try store.prune(request) }
}

/// A forged base state may claim a later version of its projection, or other properties, which is rightly refused.
private func unlessOfAnotherVersion(_ body: () throws -> Void) throws {
    do {
        try body()
    } catch let error as EventStoreError where error.kind == .pruned && error.message.contains("base state") {}
}

private func readEverything(in store: Store) throws {
    let view = try store.view()
    var output = ByteBuffer()
    try view.forEach(.all.limit(200)) { event in
        _ = (NewEvent(copying: event), event.cause, event.cascadeCount, event.data["cents"]?.int)
        event.writeID(to: &output)
        event.time.write(to: &output)
        event.recorded.write(to: &output)
    }
    _ = try view.events(.tags("a").backward().limit(5))
    _ = try (view.version(of: "account-1"), view.hasForgotten("person-1"), store.summary().removals)
    _ = try view.mayHavePruned(.streams(prefix: "gone-"))
    try unlessOfAnotherVersion { _ = try view.state(of: Count()) }
    _ = try view.change(after: view.change(after: nil).checkpoint)
}
