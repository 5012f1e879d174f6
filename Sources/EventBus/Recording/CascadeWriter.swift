import EventStore

/// A cascade ran away at this index of a batch, and nobody had kept the states from before it.
struct UnexplainedRunaway: Error {
    let index: Int
}

/// Stages one screened batch in a transaction, and keeps the servers in step with what it stages.
struct CascadeWriter<Outcome> {
    private(set) var commit: BlockingBus.Commit<Outcome>

    private let batch: EventBatch
    private let transaction: Transaction
    private let servers: ServerSet
    private let keeper: InputKeeper?

    /// The index of an input that ran away on an earlier attempt.
    private let suspect: Int?
    private let scratch = EventBatch()

    init(_ batch: EventBatch, to transaction: Transaction, servers: ServerSet, keeper: InputKeeper?, suspect: Int?) {
        self.batch = batch
        self.transaction = transaction
        self.servers = servers
        self.keeper = keeper
        self.suspect = suspect
        commit = .init(receipt: Receipt(position: 0), start: transaction.position)
    }

    mutating func write(
        verdicts: [Verdict], inputs: [Int], isWanted: (Int) -> Bool, afterInput: (Int, Transaction) -> Void,
        outcome: ([Message]) throws -> Outcome?
    ) throws {
        var inputs = inputs[...]
        for (index, verdict) in verdicts.enumerated() {
            let isInput = inputs.first == index
            if isInput { inputs.removeFirst() }
            let weight = batch.role(at: index).isFromServer ? 0 : 1
            switch verdict {
            case .fresh where isInput && !isWanted(index):
                commit.unwanted.insert(index)
            case .fresh:
                commit.receipt.appended += weight
                if !isInput {
                    try copy(index)
                } else {
                    if let value = try outcome(run(index)) { commit.outcomes.append((index, value)) }
                    afterInput(index, transaction)
                }
            case .duplicate(let position):
                commit.receipt.duplicates += weight
                if isInput { commit.originals[index] = position }
            case .conflict:
                commit.receipt.conflicts += weight
            }
        }
        commit.receipt.position = transaction.position
    }

    /// Stages an event that sets off nothing.
    private func copy(_ index: Int) throws {
        let mayBeHeard =
            servers.hearsOtherStreams || servers.streams.contains(batch.stream(at: index))
        guard mayBeHeard || batch.role(at: index) != .plain else {
            return try transaction.stage(batch, index..<index + 1)
        }
        let record = try transaction.stage(batch[index])
        if mayBeHeard { keeper?.keep(.init(record), after: commit.start) }
        try servers.apply(record)
    }

    /// Stages an input and its cascade.
    private func run(_ index: Int) throws -> [Message] {
        let input = try transaction.admitted(batch[index])
        let origin = try transaction.origin(of: input)
        keeper?.keep(.init(input, at: origin), after: commit.start)
        let startingStates = index == suspect ? try servers.states() : nil
        do {
            return try servers.stage(input, at: origin, in: transaction, through: scratch)
        } catch var runaway as RunawayCascade {
            guard let startingStates else { throw UnexplainedRunaway(index: index) }
            runaway.startingStates = startingStates
            throw runaway
        }
    }
}

extension Transaction {
    /// Where an input will stand if it is staged next.
    func origin(of input: NewEvent) throws -> Message.Origin {
        Message.Origin(
            request: input.id ?? generatedID(at: position + 1), time: input.time ?? now, position: position + 1,
            version: try version(of: input.stream) + 1, recorded: recorded)
    }
}

extension ServerSet {
    /// Runs an input, and stages it with its cascade.
    func stage(_ input: NewEvent, at origin: Message.Origin, in transaction: Transaction, through scratch: EventBatch)
        throws -> [Message]
    {
        let admit = transaction.mayHaveForgotten ? transaction.admitted : nil
        let cascade = try run(input, at: origin, admitting: admit, lastVersion: transaction.version(of:))
        scratch.removeAll()
        for message in cascade { try scratch.append(message.event) }
        try transaction.stage(scratch, 0..<scratch.count)
        return cascade
    }
}

extension PendingInputs.Entry {
    fileprivate init(_ input: NewEvent, at origin: Message.Origin) {
        self.init(input, position: origin.position, version: origin.version, recorded: origin.recorded)
        event.id = origin.request
        event.time = origin.time
        event.lineage = .input
    }
}
