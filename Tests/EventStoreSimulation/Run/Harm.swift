import EventStore

/// What happens to files between steps, through failing media or a careless hand.
extension Simulation {
    func harm() throws {
        guard !model.isDamaged else { return }
        if dice.oneIn(2) { try harmSegment() } else { try harmCache() }
    }

    /// Segments are the only truth, so this must cost nothing.
    private func harmCache() throws {
        // Without the durable end, only a sync can tell what a killed writer left. That is for a disk that works.
        try audit()
        // To lose the mark of an interrupted merge costs a repair, which has a test of its own.
        let caches = disk.paths(under: Self.path).filter {
            ![".log", ".cursor", ".dependant", ".tombstones", ".states", ".merging"].contains(where: $0.hasSuffix)
        }
        let path = dice.pick(caches)
        log("HARM \(path)")
        tally.count("harmed caches")
        guard let size = disk[path]?.count, size > 0, dice.oneIn(2) else {
            disk[path] = nil
            return
        }
        disk.flipBit(dice.below(8), at: dice.below(size), of: path)
    }

    private func harmSegment() throws {
        // Should the durable end be lost too, only a later commit tells damage from a torn tail. The second audit makes one.
        try audit()
        let active = segments[segments.count - 1]
        let written: Int = (disk[active] ?? []).lastIndex(where: { $0 != 0 }) ?? 0
        try audit()
        disk.writeBack()

        let path = dice.oneIn(3) ? active : dice.pick(segments.filter { $0 <= active })
        // An interrupted merge leaves files that are no part of the log.
        let live = try SimulatedProcess(on: disk.copy()).openStore(at: Self.path, joinsCluster: false).summary()
            .segments
        guard live.contains(where: { path.hasSuffix($0.name) }) else { return }
        let size = disk[path]?.count ?? 0
        let offset = dice.below(path == segments.last ? written : size)
        let isFlip = path == segments.last || !dice.oneIn(4)
        // The keys of a store are in its segments, so some header must be left.
        guard disk.keys == nil || isFlip || live.count > 1 else { return }
        log("HARM \(path) at \(offset), \(isFlip ? "one bit" : "all from there")")
        tally.count("harmed segments")
        if isFlip {
            disk.flipBit(dice.below(8), at: offset, of: path)
        } else {
            disk[path] = dice.oneIn(2) ? nil : disk[path].map { Array($0[..<offset]) }
        }
        (model.isDamaged, model.wasEverDamaged, retryable) = (true, true, [])
        if path.hasSuffix("/0000000000000001.log"),
            model.highestCut > 0 || model.events.contains(where: { $0.retracted != .no })
        {
            model.mayLackPrologue = true
        }

        let damage = try SimulatedProcess(on: disk.copy()).openStore(at: Self.path).verify().damage
        log("\(damage)")
        try require(!damage.isEmpty, "verify misses harm at byte \(offset) of \(path)")
        try require(!isFlip || damage.count == 1, "one flipped bit costs \(damage)")
        for position in damage.flatMap(\.positions) {
            guard let number = model.log[position] else { throw Violation("\(damage) reaches past the log") }
            // A cache fetches again what it has lost.
            if !isShared, model.events[number].lost == .no { model.events[number].lost = .maybe }
        }
    }

    private var segments: [String] { disk.paths(under: Self.path).filter { $0.hasSuffix(".log") } }
}
