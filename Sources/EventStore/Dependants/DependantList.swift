/// All that needed the log's history at one moment. A prune asks this list and nothing else, whichever process runs it.
///
/// | dependant | is known from | needs |
/// | --- | --- | --- |
/// | a consumer | its cursor and its parked events | the events after those |
/// | a read model | its record | the events after its checkpoint, and a way to be built anew, while its file is there |
/// | a bus | its record, its base states, or its cascades | its servers' states kept, and its pending work's requests |
/// | a projection that is kept, or decided on | its record, or its base state | its state kept |
struct DependantList {
    /// One that has yet to deal with some events.
    struct Holder {
        /// For people.
        let description: String
        /// The last position that it can spare.
        let position: Int
    }

    /// What a prune would lose for good.
    struct Loss: Hashable {
        /// For people.
        let description: String
        /// The file of its record, which a forced prune removes.
        var fileName: String?
    }

    struct ConsumerEntry {
        let name: String
        let position: Int
        /// The positions of its parked events, and of those the first that the log still has.
        let parked: [Int]
        let firstNeeded: Int?
    }

    let view: LogView
    let shelf: any Shelf
    var consumers: [ConsumerEntry] = []
    var records: [DependantRecord] = []
    /// The names of the records' files that cannot be read.
    var damaged: [String] = []

    private var readModels: [DependantRecord] { records.filter { $0.role == .readModel } }

    // MARK: For people

    func all() throws -> [Dependant] {
        let cut = try view.log.prunedThrough()
        func dependant(_ kind: Dependant.Kind, _ name: String, at position: Int, parked: Int = 0) -> Dependant {
            Dependant(
                kind: kind, name: name, position: position, behind: max(0, view.position - position), parked: parked)
        }
        let owners = try view.baseStates().filter { !$0.isBlank }.map(\.owner)
        func names(_ role: DependantRecord.Role) -> [String] { records.filter { $0.role == role }.map(\.name) }
        let buses = names(.bus) + owners.map(\.bus).filter { !$0.isEmpty }
        let projections = names(.projection) + names(.decision) + owners.filter(\.bus.isEmpty).map(\.name)
        return consumers.map { dependant(.consumer, $0.name, at: $0.position, parked: $0.parked.count) }
            + readModels.map { dependant(.readModel, $0.title, at: $0.position) }
            + buses.sortedSetOfNames.map { dependant(.bus, $0, at: cut) }
            + projections.sortedSetOfNames.map { dependant(.projection, $0, at: cut) }
            + damaged.map { dependant(.damaged, $0, at: cut) }
    }

    // MARK: For a prune

    /// Who has yet to deal with an event up to `last`.
    func holders(before last: Int, keeping buses: [KeptState.Bus]) throws -> [Holder] {
        var holders = consumers.map { consumer in
            let position = min(consumer.position, (consumer.firstNeeded ?? .max) - 1)
            return Holder(
                description: "the consumer \(consumer.name.debugDescription), at position \(position)",
                position: position)
        }
        // One that a forced prune has passed can never catch up, and one that has had its whole range wants no more.
        let cut = try view.log.prunedThrough()
        for model in readModels where model.detail != DependantRecord.someReplica {
            guard (cut..<max(cut, model.lastWanted)).contains(model.position) else { continue }
            holders.append(
                Holder(
                    description: "the read model \(model.title), at position \(model.position)",
                    position: model.position))
        }
        for bus in buses {
            guard let position = try bus.oldestPendingWork(view) else { continue }
            let description =
                "a timer or an effect of \(bus.stream.debugDescription), asked for at position \(position)"
            holders.append(Holder(description: description, position: position - 1))
        }
        return holders.filter { $0.position < last }
    }

    /// Whose state would be lost with the events that go, if only these buses and states are kept.
    func losses(of going: Query, keeping buses: [KeptState.Bus], and kept: [BaseState.Owner]) throws -> [Loss] {
        var losses = damaged.map {
            Loss(description: "whatever the damaged file cursors/\($0) stood for", fileName: $0)
        }
        let unkeptBuses = try records.filter { record in
            try record.role == .bus && !buses.contains { $0.stream == record.name }
                && record.reach.meets(going, in: view)
        }
        losses += try unkeptBuses.map { try Loss(ofBusThatWroteTo: $0.name, fileName: $0.fileName(on: shelf)) }
        if unkeptBuses.isEmpty {
            losses += try streamsOfUnknownCascades(among: going, buses).map { Loss(ofBusThatWroteTo: $0) }
        }
        for record in records where [.projection, .decision].contains(record.role) {
            guard !kept.contains(where: record.isOf), try record.reach.meets(going, in: view) else { continue }
            let reason =
                record.role == .decision
                ? "on which `decide` rests. Keep it, or if there is one for each entity, give it `entities`"
                : "whose state this prune does not keep"
            losses.append(
                Loss(
                    description: "the projection \(record.name), \(reason)",
                    fileName: try record.fileName(on: shelf)))
        }
        // One that has lost events already, and cannot be built anew, has no more to lose.
        for model in readModels where model.abilities.isDisjoint(with: [.startsAfterPruning, .removesByPosition]) {
            guard model.seeds.isEmpty, try !lacksEvents(model),
                try model.reach.meets(model.wanted.intersection(going), in: view)
            else { continue }
            let advice = "Give it `seeds`, or set its `mayStartAfterPruning`"
            losses.append(
                Loss(description: "the read model \(model.title), which could never be built anew. \(advice)"))
        }
        // The log forgets an alteration with the events around it. Any other read model has held the prune back before that.
        for model in readModels where model.position >= model.lastWanted {
            guard let removal = try unheardRemovals(of: model).first, removal.through < going.upperPosition else {
                continue
            }
            losses.append(
                Loss(
                    description: model.description(awaiting: removal),
                    fileName: try model.fileName(on: shelf)))
        }
        return try losses
            + strandedBases(by: going, keeping: kept).map {
                Loss(description: "the base state of \($0.owner.name), which nothing here can bring up to date")
            }
    }

    /// The base states that nobody brings up to date, though some of the events that go are their own.
    func strandedBases(by going: Query, keeping kept: [BaseState.Owner]) throws -> [BaseState] {
        try view.baseStates().filter { old in
            try !kept.contains { $0.inherits(old.owner) } && old.reach.meets(going, in: view)
        }
    }

    /// A bus has no record if its events were copied here, or if it was last open before stores kept records. Its cascades
    /// still show that it is there. A few of their streams are enough to say so.
    private func streamsOfUnknownCascades(among going: Query, _ buses: [KeptState.Bus]) throws -> [String] {
        var streams: Set<String> = []
        var scan = view.scan(going, payloads: false)
        while streams.count < 3, let run = try scan.next() {
            run.forEachEvent { event in
                guard event.role == .input, streams.count < 3, !buses.contains(where: { $0.owns(event.streamBytes) })
                else { return }
                streams.insert(event.stream)
            }
        }
        return streams.sorted()
    }

    // MARK: For a removal

    /// The events of each read model that may lack some, and so may be unable to take in a removal.
    func reachesOfStrandedModels() throws -> [Reach] { try strandedModels().map(\.reach) }

    /// Throws if a removal would leave a read model with rows that it can neither mend nor build anew.
    ///
    /// - Parameter touches: Whether the removal changes any event that the log still has, within a reach.
    func requireModelsCanTakeIn(_ removal: Alteration, touching touches: (Reach) -> Bool) throws {
        let cut = try view.log.prunedThrough()
        for model in try strandedModels() where removal.from <= model.lastWanted {
            let isPositional = model.abilities.contains(.removesByPosition)
            var advice =
                "To give up the rows of pruned events, set its `mayStartAfterPruning` and run it once, or delete its file."
            var canGoOn = isPositional || !touches(model.reach)
            if canGoOn, removal.from <= cut, try mayConcernPrunedRows(removal, of: model) {
                canGoOn = model.abilities.contains(
                    removal.forgotten == nil ? .erasesPrunedEvents : .forgetsPrunedValues)
                let method = removal.forgotten == nil ? "erase(_:before:in:)" : "forget(_:before:in:)"
                if isPositional { advice = "Give it `\(method)`, and run it once." }
            }
            guard !canGoOn else { continue }
            throw EventStoreError(
                .stillNeeded,
                "The read model \(model.title) could not take in this \(removal.name), since some of its events have been "
                    + "pruned and it cannot be built anew. Nothing was changed. \(advice)")
        }
    }

    private func strandedModels() throws -> [DependantRecord] {
        let candidates = try readModels.filter { try !$0.abilities.contains(.startsAfterPruning) && lacksEvents($0) }
        guard candidates.contains(where: { !$0.seeds.isEmpty }) else { return candidates }
        // A forced prune drops the record of a projection along with its base state.
        let kept = try view.baseStates().map(\.owner.name) + records.filter { $0.role == .projection }.map(\.name)
        return candidates.filter { $0.seeds.isEmpty || !$0.seeds.allSatisfy(kept.contains) }
    }

    private func lacksEvents(_ model: DependantRecord, among query: Query = .all) throws -> Bool {
        try model.reach.queries.contains { try view.mayHavePruned($0.intersection(model.wanted).intersection(query)) }
    }

    private func mayConcernPrunedRows(_ removal: Alteration, of model: DependantRecord) throws -> Bool {
        try lacksEvents(model, among: removal.takesCascades ? .all : removal.target?.query ?? .all)
    }

    /// The read models whose files may still hold what has been erased or retracted.
    func copiesOfRemovedText() throws -> [String] {
        try readModels.filter { try !$0.detail.isEmpty && ($0.holdsRemovedText || !unheardRemovals(of: $0).isEmpty) }
            .map(\.detail).sortedSetOfNames
    }

    /// Its record may lag, so it counts as having had every event that it wants.
    private func unheardRemovals(of model: DependantRecord) throws -> [Alteration] {
        try model.checkpoint.map(view.log.removals(unheardAt:))?.filter { $0.from <= model.lastWanted } ?? []
    }
}

extension DependantList.Loss {
    fileprivate init(ofBusThatWroteTo stream: String, fileName: String? = nil) {
        self.init(
            description: "the bus that wrote to \(stream.debugDescription), whose servers are kept only if it is open",
            fileName: fileName)
    }
}

extension DependantRecord {
    /// A read model's name for people.
    var title: String { "\(name) in \(detail.isEmpty ? "memory" : detail)" }
    var position: Int { checkpoint?.position ?? 0 }

    fileprivate var wanted: Query { .all.after(lastUnwanted).through(lastWanted) }

    fileprivate func description(awaiting removal: Alteration) -> String {
        "the read model \(title), which has yet to hear of the \(removal.name) at position \(removal.through)"
    }

    /// Whether a base state is that of this projection, in any version.
    fileprivate func isOf(_ owner: BaseState.Owner) -> Bool {
        if role == .decision { return owner.name == name }
        if let key = owner.key { return owner.name == name && key.description == detail }
        guard let initial = try? JSON(parsing: detail) else { return false }
        return owner.isSameProjection(
            as: .init(name: name, bus: "", version: 0, filter: "", types: [], initial: initial))
    }
}
