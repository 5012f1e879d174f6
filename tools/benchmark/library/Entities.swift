import EventStore

private enum Stock: DomainEvent {
    case received(count: Int, supplier: String)
    case sold(count: Int)
}

private struct Article: Projection {
    static let entities = Entities(streamPrefix: "article-") { Article(id: $0) }

    let id: String
    var count = 0
    var supplier = ""

    var stream: String { "article-\(id)" }
    var filter: Query { .stream(stream) }

    mutating func apply(_ event: Stock, _ record: RecordedEvent) {
        switch event {
        case .received(let more, let name):
            count += more
            supplier = name
        case .sold(let fewer): count -= fewer
        }
    }
}

/// Its retention keeps the articles, and is too large to prune by itself.
private func open(_ path: String) async throws -> EventLog {
    var options = EventLog.Options()
    options.retention = Retention(bytes: 1 << 40, keeping: [KeptState(Article.self)])
    return try await EventLog.open(at: path, options: options)
}

private func receive(_ numbers: [Int], in log: EventLog) async throws {
    try await log.append(
        numbers.map {
            try NewEvent(Stock.received(count: 100, supplier: "supplier \($0 % 997)"), stream: "article-\($0)")
        })
}

/// Gives two logs two events for each article, and prunes all of one.
func loadEntities(folder: String, count: Int) async throws -> [String: Double] {
    var figures: [String: Double] = [:]
    for name in ["unpruned", "pruned"] {
        let log = try await open("\(folder)/\(name)")
        for start in stride(from: 0, to: 2 * count, by: 10_000) {
            try await receive((start..<min(start + 10_000, 2 * count)).map { $0 % count }, in: log)
        }
        if name == "pruned" { figures["first prune"] = try await seconds { try await log.prune(.through(.max)) } }
        await log.close()
    }
    return figures
}

/// The time of one decision on a random article. The logs take turns, so that drift hits both alike.
func measureEntityDecisions(folder: String, count: Int) async throws -> [String: Double] {
    let logs = ["unpruned": try await open("\(folder)/unpruned"), "pruned": try await open("\(folder)/pruned")]
    let turns = 10
    let decisions = 300
    var figures: [String: Double] = [:]
    for _ in 0..<turns {
        for (name, log) in logs {
            for appends in [true, false] {
                let elapsed = try await seconds {
                    for _ in 0..<decisions {
                        try await log.decide(on: Article(id: String(Int.random(in: 0..<count)))) { article in
                            precondition(article.count > 100)
                            return appends ? [try NewEvent(Stock.sold(count: 1), stream: article.stream)] : []
                        }
                    }
                }
                figures[name + (appends ? "" : " reading"), default: 0] += elapsed / Double(turns * decisions)
            }
        }
    }
    try await logs["pruned"]?.prune(.through(.max))
    return figures
}

func measurePruningEntities(folder: String, count: Int) async throws -> [String: Double] {
    let log = try await open("\(folder)/pruned")
    try await receive((0..<1000).map { _ in Int.random(in: 0..<count) }, in: log)
    return ["seconds": try await seconds { try await log.prune(.through(.max)) }]
}
