/// Work that counts only once it has really been done. An engine that refused all of it would break no promise, so a run
/// that lacks one of these proves too little.
package enum Feat: String, CaseIterable, Sendable {
    case group = "groups of several commits"
    case cascade = "commits of a bus"
    case erase = "erases that removed data"
    case repair = "repairs that gave up events"
    case backup = "backups that were read back"
    case prune = "prunes that removed events"
    case retraction = "retractions that removed events"
    case upgrade = "upgrades from format 1"
    case baseState = "projections that started from a base state"
    case amendment = "erases that amended base states"
    case forgetting = "forgettings that blanked events"
    case forgettingInBaseState = "forgettings that blanked base states"
    case entityState = "entities that started from a base state"
    case mirroredRemoval = "removals that reached a copy"
    case repeatedRead = "reads that were overtaken and ran again"
    case copiedRead = "chunks that were read from copies by stream"
    case heldPrune = "prunes that a read model held back"
    case archive = "archives that were read back"
    case tombstoneFile = "prunes that left tombstones in a file"
    case timer = "timers that fired"
    case sharedCommit = "commits to a shared log"
    case sharedRemoval = "erases, forgettings and retractions on a shared log"
    case sharedPrune = "prunes of a shared log"
    case lostRace = "races lost on a shared log"
    case cacheRepair = "repairs of a shared log's cache"
    case encryption = "stores that were encrypted in place"
    case decryption = "stores that were decrypted in place"
    case rekey = "changes of a key"
    case sharedRekey = "changes of a shared log's key"
    case restore = "backups that were restored and written to"
}

/// The same for a run of replicas.
package enum ReplicaFeat: String, CaseIterable, Sendable {
    case push = "events that were pushed"
    case refusal = "commits that were refused"
    case change = "outcomes that changed"
    case held = "syncs that held an input back"
    case join = "used stores that joined"
    case waitingButStored = "outboxes whose commits were stored already"
    case waitingButPruned = "outboxes whose commits were stored and pruned already"
    case erasedWhileWaiting = "events that were erased while they waited"
    case replicaPrune = "prunes from a replica"
    case lostRace = "races lost on a shared log"
}

/// What happened, by name, to show that a run has reached what it claims to.
package struct Tally: Sendable {
    package private(set) var counts: [String: Int] = [:]

    package init() {}

    package var crashes: Int { counts["power cuts", default: 0] + counts["kills", default: 0] }

    /// The crashes, and all else that has gone wrong on purpose.
    package var faults: Int {
        ["failed calls", "partitions", "restores"].reduce(crashes) { $0 + counts[$1, default: 0] }
    }

    package var missingReplicaFeats: [ReplicaFeat] {
        ReplicaFeat.allCases.filter { counts[$0.rawValue, default: 0] == 0 }
    }

    package var missingFeats: [Feat] { Feat.allCases.filter { counts[$0.rawValue, default: 0] == 0 } }

    package mutating func add(_ other: Tally) { counts.merge(other.counts, uniquingKeysWith: +) }

    mutating func count(_ name: String) { counts[name, default: 0] += 1 }

    mutating func count(replicas feat: ReplicaFeat, times: Int = 1) { counts[feat.rawValue, default: 0] += times }

    mutating func count(_ feat: Feat, times: Int = 1) { counts[feat.rawValue, default: 0] += times }
}
